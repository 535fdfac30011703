#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "bindings.h"
#include "conversions.h"
#include "operations.h"
#include "report/diff/diff.h"
#include "report/html.h"

namespace tokenmill::python {
namespace {

using namespace nb::literals;

/// Showing a dataset in a notebook should not take longer than a glance.
constexpr std::uint64_t kNotebookTokens = 100'000'000;

Inspection inspect(InspectedColumn inspected, std::uint64_t max_tokens) {
  return {std::move(inspected),
          {.max_tokens = max_tokens, .progress = [poll = signal_poll()](std::uint64_t) { poll(); }}};
}

}  // namespace

void bind_inspect(nb::module_& module) {
  using Unlocked = nb::call_guard<nb::gil_scoped_release>;
  module.def(
      "inspect",
      [](const Dataset& dataset, const std::optional<Tokenizer>& tokenizer, const std::string& column) {
        return to_json(inspect({dataset, tokenizer, column}, UINT64_MAX)).dump();
      },
      "dataset"_a, "tokenizer"_a.none(), "column"_a, Unlocked());
  module.def(
      "diff",
      [](const GivenDataset& one, const GivenDataset& other, const std::vector<std::string>& columns,
         const std::optional<Tokenizer>& tokenizer) {
        return diff::compare(dataset_name(one), dataset_name(other), {columns, tokenizer, signal_poll()})
            .dump();
      },
      "a"_a, "b"_a, "columns"_a, "tokenizer"_a.none(), Unlocked());
  module.def(
      "diff_text", [](const std::string& report) { return diff::to_text(Json::parse(report)); }, "report"_a);
  module.def(
      "html",
      [](const Dataset& dataset, std::optional<std::uint64_t> row) {
        const InspectedColumn inspected(dataset, std::nullopt);
        return row ? html_fragment(inspected, *row) : html_fragment(inspect(inspected, kNotebookTokens));
      },
      "dataset"_a, "row"_a.none(), Unlocked());
}

}  // namespace tokenmill::python
