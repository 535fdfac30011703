#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "base/text.h"
#include "bindings.h"
#include "chat.h"
#include "cli/command.h"
#include "cli/terminal.h"
#include "conversions.h"
#include "pipeline/build_job.h"
#include "rows.h"
#include "store/dtype.h"

namespace tokenmill::python {
namespace {

using namespace nb::literals;

Dataset build(const Inputs& inputs, const Tokenizer& given, BuildOptions options, bool show_progress) {
  // A copy, since another thread may add tokens to the Python object meanwhile.
  const Tokenizer tokenizer = given;  // NOLINT(performance-unnecessary-copy-initialization)
  const nb::gil_scoped_release unlocked;
  cli::ProgressBar bar;
  options.output = inputs.output;
  options.jinja_fallback = render_with_jinja2;
  options.progress = [&, poll = signal_poll()](const Progress& progress) {
    if (show_progress) bar.show(progress);
    poll();
  };
  const std::unique_ptr<Encoder> encoder = make_encoder(tokenizer, options);
  return run_build({inputs.list, *encoder, tokenizer, options, table_opener()}).dataset;
}

void bind_options(nb::module_& module) {
  using Options = BuildOptions;
  nb::class_<ProteinOptions>(module, "ProteinOptions")
      .def_rw("strict", &ProteinOptions::strict)
      .def_rw("keep_case", &ProteinOptions::keep_case)
      .def_rw("remove", &ProteinOptions::remove);
  nb::class_<Options>(module, "BuildOptions")
      .def(nb::init<>())
      .def_rw("kind", &Options::kind)
      .def_rw("protein", &Options::protein)
      .def_rw("field", &Options::field)
      .def_rw("keep", &Options::keep)
      .def_rw("input_format", &Options::input_format)
      .def_rw("separator", &Options::separator)
      .def_rw("input_tokenizer", &Options::input_tokenizer)
      .def_rw("add_eod", &Options::add_eod)
      .def_rw("eod", &Options::eod)
      .def_rw("keep_empty", &Options::keep_empty)
      .def_rw("split_special_tokens", &Options::split_special_tokens)
      .def_rw("max_length", &Options::max_length)
      .def_rw("prompt", &Options::prompt)
      .def_rw("max_bad_share", &Options::max_bad_share)
      .def_rw("replace_invalid", &Options::replace_invalid)
      .def_rw("max_record_size", &Options::max_record_size)
      .def_rw("validation_share", &Options::validation_share)
      .def_rw("validation_seed", &Options::validation_seed)
      .def_rw("threads", &Options::threads)
      .def_rw("memory", &Options::memory)
      .def_rw("force", &Options::force)
      .def("set_dtype", [](Options& self, const std::string& name) { self.dtype = parse_dtype(name); })
      .def("set_bad_records", [](Options& self, const std::string& name) {
        self.bad_records = static_cast<BadRecords>(cli::parse_choice(name, {"fail", "skip"}));
      });
}

}  // namespace

void bind_build(nb::module_& module) {
  bind_options(module);
  nb::class_<Inputs>(module, "Inputs")
      .def(nb::init<std::filesystem::path>(), "output"_a)
      .def(
          "add_path",
          [](Inputs& self, const std::filesystem::path& path) { self.list.add(path, self.output); },
          nb::call_guard<nb::gil_scoped_release>())
      .def("add_items",
           [](Inputs& self, std::string name, nb::object items) {
             self.list.inputs.push_back(input_of_items(std::move(name), std::move(items)));
           })
      .def("add_batches", [](Inputs& self, std::string name, nb::object open) {
        self.list.inputs.push_back(input_of_batches(std::move(name), std::move(open)));
      });
  module.def("build", build, "inputs"_a, "tokenizer"_a, "options"_a, "show_progress"_a);
  module.def("parse_bytes", [](const std::string& text) { return parse_bytes(text); });
}

}  // namespace tokenmill::python
