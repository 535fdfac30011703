#include "operations.h"

#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "base/text.h"
#include "bindings.h"
#include "conversions.h"
#include "options/values.h"
#include "pipeline/memory_plan.h"
#include "store/merge/in_place.h"
#include "transform/merge.h"
#include "transform/selection.h"

namespace tokenmill::python {
namespace {

using namespace nb::literals;

void bind_selecting(nb::module_& module) {
  using O = SelectOptions;
  using Rows = nb::ndarray<const std::uint64_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
  nb::class_<O>(module, "SelectOptions")
      .def(nb::init<>())
      .def(
          "set_rows",
          [](O& self, const std::string& rows) { std::tie(self.first_row, self.end_row) = parse_rows(rows); })
      .def("exclude",
           [](O& self, const Rows& rows) {
             self.excluded_rows.assign(rows.data(), rows.data() + rows.size());
           })
      .def("exclude_file", [](O& self, const std::filesystem::path& file) { self.excluded_rows_file = file; })
      .def("set_max_tokens",
           [](O& self, const std::string& amount) { self.max_tokens = parse_amount(amount); })
      .def_rw("min_length", &O::min_length)
      .def_rw("max_length", &O::max_length)
      .def_rw("where", &O::conditions)
      .def_rw("shuffle", &O::shuffle)
      .def_rw("seed", &O::seed)
      .def_rw("validation_share", &O::validation_share);
  module.def(
      "select",
      [](const std::vector<GivenDataset>& given, const std::filesystem::path& output, const O& options,
         const Writing& writing) {
        return run_operation(given, output, writing, [&](const auto& inputs, const RewriteOptions& how) {
          return publish_selection(inputs, output, options, how);
        });
      },
      "inputs"_a, "output"_a, "options"_a, "writing"_a);
}

}  // namespace

Results run_operation(const std::vector<GivenDataset>& given, const std::string& output,
                      const Writing& writing,
                      FunctionRef<Published(std::span<const DatasetName>, const RewriteOptions&)> publish) {
  Published published;
  with_rewrite_options(given, writing, [&](const auto& inputs, const RewriteOptions& options) {
    published = publish(inputs, options);
  });
  const nb::gil_scoped_release unlocked;
  Results results;
  for (const auto& [location, manifest] : published.datasets) {
    const std::string split =
        location == output ? "" : std::filesystem::path(shown_location(location)).filename();
    results.emplace_back(split, result_of(published, results.size()));
  }
  return results;
}

void with_rewrite_options(const std::vector<GivenDataset>& given, const Writing& writing,
                          FunctionRef<void(std::span<const DatasetName>, const RewriteOptions&)> work) {
  const nb::gil_scoped_release unlocked;
  std::vector<DatasetName> inputs;
  inputs.reserve(given.size());
  for (const GivenDataset& each : given) inputs.push_back(dataset_name(each));
  ProgressBar bar;
  RewriteOptions options{[watch = watcher_for(bar, writing.shows_bar)](const RewriteProgress& done) {
    watch({done.bytes, done.total_bytes, done.resumed_bytes, done.rows, done.tokens});
  }};
  options.threads = writing.threads;
  if (!writing.memory.empty()) options.memory = memory_left(parse_bytes(writing.memory));
  work(inputs, options);
}

std::function<void(const Progress&)> watcher_for(ProgressBar& bar, bool shows_bar) {
  return [&bar, shows_bar, poll = signal_poll()](const Progress& progress) {
    poll();
    if (shows_bar && progress.total_bytes != 0) bar.show(progress);
  };
}

Result result_of(const Published& published, std::size_t which) {
  const auto& [location, manifest] = published.datasets.at(which);
  if (is_url(location)) return std::pair(location, manifest.dump());
  return Dataset::open(location);
}

DatasetName dataset_name(const GivenDataset& given) {
  if (const auto* const path = std::get_if<std::filesystem::path>(&given)) return path->native();
  return std::get<Dataset>(given);
}

void bind_operations(nb::module_& module) {
  nb::class_<Writing>(module, "Writing").def(nb::init<unsigned, std::string, bool>());
  bind_selecting(module);
  module.def(
      "merge",
      [](const std::vector<GivenDataset>& given, const std::filesystem::path& output,
         const Writing& writing) {
        return run_operation(given, output, writing, [&](const auto& inputs, const RewriteOptions& how) {
          return publish_merge(inputs, output, how);
        });
      },
      "inputs"_a, "output"_a, "writing"_a);
  module.def(
      "merge_in_place",
      [](const std::filesystem::path& folder) { return result_of({{{folder, merge_in_place(folder)}}}); },
      "folder"_a, nb::call_guard<nb::gil_scoped_release>());
}

}  // namespace tokenmill::python
