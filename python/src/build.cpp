#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "bindings.h"
#include "chat.h"
#include "conversions.h"
#include "media.h"
#include "operations.h"
#include "pipeline/publish.h"
#include "pipeline/reading.h"
#include "report/progress_bar.h"
#include "report/token_counts.h"
#include "rows.h"
#include "store/merge/in_place.h"
#include "store/merge/members.h"
#include "store/remote/mirror.h"

namespace tokenmill::python {
namespace {

using namespace nb::literals;

/// `watcher` is None, or takes a Progress.
void add_services(BuildOptions& options, nb::handle watcher) {
  options.jinja_fallback = render_with_jinja2;
  options.template_converter = convert_template;
  options.media_reader = read_media_header;
  options.progress = [watcher, poll = signal_poll()](const Progress& progress) {
    poll();
    if (watcher.is_none()) return;
    const nb::gil_scoped_acquire locked;
    watcher(Progress(progress));
  };
}

std::string count_as_json(const Inputs& inputs, const std::vector<Tokenizer>& tokenizers,
                          BuildOptions options, nb::handle watcher) {
  const nb::gil_scoped_release unlocked;
  add_services(options, watcher);
  return to_json(count_tokens(inputs.list, tokenizers, std::move(options), table_opener())).dump();
}

/// Calls `run` with the job, without the GIL.
template <typename Run>
auto with_job(const Inputs& inputs, const Tokenizer& given, BuildOptions options, nb::handle watcher,
              Run run) {
  // A copy, since another thread may add tokens to the Python object meanwhile.
  const Tokenizer tokenizer = given;  // NOLINT(performance-unnecessary-copy-initialization)
  const nb::gil_scoped_release unlocked;
  options.output = inputs.output;
  add_services(options, watcher);
  detect_ids(options, inputs.list, table_opener());
  const std::unique_ptr<Encoder> encoder = make_encoder(tokenizer, options);
  return run(BuildJob{inputs.list, *encoder, tokenizer, options, table_opener()});
}

Result build(const Inputs& inputs, const Tokenizer& tokenizer, const BuildOptions& options,
             nb::handle watcher) {
  return with_job(inputs, tokenizer, options, watcher,
                  [](const BuildJob& job) { return result_of(publish_build(job)); });
}

std::optional<Result> find_built(const Inputs& inputs, const Tokenizer& tokenizer,
                                 const BuildOptions& options) {
  return with_job(inputs, tokenizer, options, nb::none(), [](const BuildJob& job) {
    const std::optional<Published> found = find_published(job);
    return found ? std::optional(result_of(*found)) : std::nullopt;
  });
}

void bind_outputs(nb::module_& module) {
  using Path = std::filesystem::path;
  using Unlocked = nb::call_guard<nb::gil_scoped_release>;
  module.def("check_output", [](const Path& output) { check_output(output); }, "output"_a, Unlocked());
  module.def(
      "datasets_in",
      [](const Path& folder) {
        check_can_hold_parts(folder);
        return dataset_names(sizes_below(folder));
      },
      "folder"_a, Unlocked());
  module.def(
      "remove_dataset", [](const Path& location) { remove_dataset(location); }, "location"_a, Unlocked());
}

void bind_progress(nb::module_& module) {
  nb::class_<Progress>(module, "Progress")
      .def(nb::init<>())
      .def_rw("bytes", &Progress::bytes)
      .def_rw("total_bytes", &Progress::total_bytes)
      .def_rw("resumed_bytes", &Progress::resumed_bytes)
      .def_rw("records", &Progress::records)
      .def_rw("tokens", &Progress::tokens);
  nb::class_<ProgressBar>(module, "ProgressBar")
      .def(nb::init<>())
      .def("show", &ProgressBar::show)
      .def("erase", &ProgressBar::erase);
}

}  // namespace

void bind_build(nb::module_& module) {
  bind_progress(module);
  bind_outputs(module);
  nb::class_<Inputs>(module, "Inputs")
      .def(nb::init<std::filesystem::path>(), "output"_a)
      .def("keep_splits", [](Inputs& self) { self.list.keeps_splits = true; })
      .def("take_train", [](Inputs& self) { self.list.takes_train = true; })
      .def("set_split_of_last",
           [](Inputs& self, std::string name) { self.list.inputs.back().split = std::move(name); })
      .def(
          "add_path",
          [](Inputs& self, const std::filesystem::path& path) { self.list.add(path, self.output); },
          nb::call_guard<nb::gil_scoped_release>())
      .def("add_dataset", [](Inputs& self, const Dataset& dataset) { self.list.add_opened(dataset); })
      .def("add_items",
           [](Inputs& self, std::string name, nb::object items) {
             self.list.inputs.push_back(input_of_items(std::move(name), std::move(items)));
           })
      .def("add_batches",
           [](Inputs& self, std::string name, nb::object open) {
             self.list.inputs.push_back(input_of_batches(std::move(name), std::move(open)));
           })
      .def("set_preview_of_last",
           [](Inputs& self, const Inputs& preview) {
             self.list.inputs.back().preview = std::make_shared<Input>(preview.list.inputs.at(0));
           })
      .def("set_rows_of_last", [](Inputs& self, std::uint64_t rows) { self.list.inputs.back().rows = rows; })
      .def_prop_ro("bytes", [](const Inputs& self) {
        std::uint64_t bytes = 0;
        for (const Input& input : self.list.inputs) bytes += input.bytes;
        return bytes;
      });
  module.def("build", build, "inputs"_a, "tokenizer"_a, "options"_a, "watcher"_a.none());
  module.def("count", count_as_json, "inputs"_a, "tokenizers"_a, "options"_a, "watcher"_a.none());
  module.def("is_counting_option", is_counting_option, "name"_a);
  module.def("find_built", find_built, "inputs"_a, "tokenizer"_a, "options"_a);
}

}  // namespace tokenmill::python
