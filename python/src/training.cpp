#include "vocabulary/training.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "bindings.h"
#include "conversions.h"
#include "report/progress_bar.h"
#include "rows.h"

namespace tokenmill::python {
namespace {

using vocabulary::TrainingOptions;

void train_tokenizer(const Inputs& inputs, const Inputs& held_out, const TrainingOptions& options,
                     const BuildOptions& reading, bool shows_bar) {
  vocabulary::TrainingJob job{inputs.list, held_out.list, options, reading, table_opener(), {}};
  const nb::gil_scoped_release unlocked;
  ProgressBar bar("words");
  const std::function<void()> poll = signal_poll();
  job.reading.output = inputs.output;
  job.reading.progress = [&](const Progress& progress) {
    poll();
    if (shows_bar) bar.show(progress);
  };
  job.learning = [&](std::uint64_t entries) {
    poll();
    if (shows_bar) bar.show_steps(entries, job.options.vocab_size, "entries");
  };
  vocabulary::train_tokenizer(job);
}

}  // namespace

void bind_training(nb::module_& module) {
  using namespace nb::literals;
  nb::class_<TrainingOptions>(module, "TrainingOptions")
      .def(nb::init<>())
      .def_rw("vocab_size", &TrainingOptions::vocab_size)
      .def_rw("like", &TrainingOptions::like)
      .def_rw("extend", &TrainingOptions::extend)
      .def_rw("special_tokens", &TrainingOptions::special_tokens)
      .def_rw("split_at_spaces", &TrainingOptions::split_at_spaces)
      .def_rw("drop_rare_words", &TrainingOptions::drop_rare_words);
  module.def("train_tokenizer", train_tokenizer, "inputs"_a, "held_out"_a, "options"_a, "reading"_a,
             "shows_bar"_a);
}

}  // namespace tokenmill::python
