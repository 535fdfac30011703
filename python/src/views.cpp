#include <nanobind/ndarray.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/variant.h>

#include <algorithm>
#include <utility>

#include "bindings.h"
#include "conversions.h"
#include "pipeline/validation_draw.h"
#include "store/metadata.h"
#include "store/view.h"

namespace tokenmill::python {
namespace {

using RowNumbers = nb::ndarray<nb::numpy, const std::uint64_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
using RowBounds = std::pair<std::uint64_t, std::uint64_t>;

std::pair<Dataset, Dataset> sides_of(const Dataset& dataset, const std::vector<bool>& is_held_out) {
  RowList sides[2];
  for (std::uint64_t row = 0; row < dataset.size(); ++row)
    sides[is_held_out[row] ? 1 : 0].listed.push_back(row);
  return {view_of(dataset, std::move(sides[0])), view_of(dataset, std::move(sides[1]))};
}

std::pair<Dataset, Dataset> split_by_share(const Dataset& dataset, double share, std::uint32_t seed) {
  return sides_of(dataset, validation_rows(dataset, {share, seed}, 0, signal_poll()));
}

/// The rows with the lowest hashes, and any others of their records.
std::pair<Dataset, Dataset> split_by_count(const Dataset& dataset, std::uint64_t count, std::uint32_t seed) {
  const std::vector<std::uint64_t> hashes = record_hashes(dataset, seed, 0, signal_poll());
  std::vector<std::uint64_t> ranked = hashes;
  const auto last = ranked.begin() + static_cast<std::ptrdiff_t>(count - 1);
  std::ranges::nth_element(ranked, last);
  std::vector<bool> is_held_out;
  is_held_out.reserve(hashes.size());
  for (const std::uint64_t hash : hashes) is_held_out.push_back(hash <= *last);
  check_both_sides(is_held_out, static_cast<double>(count) / static_cast<double>(dataset.size()));
  return sides_of(dataset, is_held_out);
}

}  // namespace

void bind_views(nb::module_& module) {
  using Unlocked = nb::call_guard<nb::gil_scoped_release>;
  module.def(
      "view_of_range",
      [](const Dataset& dataset, std::uint64_t first, std::uint64_t end) {
        return view_of(dataset, {.first = first, .end = std::max(first, end)});
      },
      Unlocked());
  module.def("view_of_rows", [](const Dataset& dataset, const RowNumbers& rows) {
    const nb::gil_scoped_release unlocked;
    return view_of(dataset, {{rows.data(), rows.data() + rows.size()}});
  });
  module.def("whole_of", whole_of);
  module.def("view_id", [](const Dataset& dataset) { return metadata_of(dataset).view_id; });
  module.def("rows_in_whole",
             [](nb::pointer_and_handle<Dataset> dataset) -> std::variant<RowBounds, RowNumbers> {
               const RowList* const rows = rows_in_whole(*dataset.p);
               if (rows == nullptr) return RowBounds{0, dataset.p->size()};
               if (rows->listed.empty()) return RowBounds{rows->first, rows->end};
               return RowNumbers(rows->listed.data(), {rows->listed.size()}, dataset.h);
             });
  module.def("is_side_of_draw", [](const Dataset& dataset, std::uint32_t seed) {
    return is_side_of_draw(manifest_of(dataset).history, seed);
  });
  module.def("split_by_share", split_by_share, Unlocked());
  module.def("split_by_count", split_by_count, Unlocked());
}

}  // namespace tokenmill::python
