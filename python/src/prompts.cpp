#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "bindings.h"
#include "conversions.h"
#include "options/values.h"
#include "store/dtype.h"
#include "transform/pairing.h"

namespace tokenmill::python {
namespace {

using namespace nb::literals;

template <typename T>
using Flat = nb::ndarray<const T, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

/// Name, layout, dtype, the column whose index it shares, data and offsets.
using GivenColumn =
    std::tuple<std::string, std::string, std::string, std::string, Flat<std::uint8_t>, Flat<std::int64_t>>;

/// One side of a pairing.
struct PairSide {
  std::vector<NamedRows> all;

  void add_table(std::string split, std::string name, std::vector<GivenColumn> given) {
    std::vector<TableColumn> columns;
    for (const auto& [column, layout, dtype, index, data, offsets] : given) {
      const auto kind = static_cast<ColumnLayout>(parse_choice(layout, {"ragged", "fixed", "text", "json"}));
      columns.push_back({{column, kind, parse_dtype(dtype), {}, index},
                         {reinterpret_cast<const char*>(data.data()), data.size()},
                         {offsets.data(), offsets.size()}});
    }
    all.push_back({std::move(split), rows_of(std::move(name), std::move(columns),
                                             std::make_shared<std::vector<GivenColumn>>(std::move(given)))});
  }
};

std::vector<std::pair<std::string, Dataset>> pair(const PairSide& clean, const PairSide& other,
                                                  std::string prefix, std::filesystem::path output) {
  const nb::gil_scoped_release unlocked;
  std::vector<std::pair<std::string, Dataset>> datasets;
  for (const PairResult& result :
       pair_splits(clean.all, other.all,
                   {std::move(prefix), std::move(output), RewriteOptions::polling(signal_poll())}))
    datasets.emplace_back(result.split, result.dataset);
  return datasets;
}

}  // namespace

void bind_prompts(nb::module_& module) {
  nb::class_<PairSide>(module, "Splits")
      .def(nb::init<>())
      .def_static("open", [](const std::filesystem::path& path) { return PairSide{open_splits(path)}; })
      .def("add_dataset",
           [](PairSide& self, std::string split, const Dataset& dataset) {
             self.all.push_back({std::move(split), rows_of(dataset)});
           })
      .def("add_table", &PairSide::add_table);
  module.def("assign_tokenizer", [](Tokenizer& target, const Tokenizer& source) { target = source; });
  module.def("pair", pair, "clean"_a, "other"_a, "prefix"_a, "output"_a);
}

}  // namespace tokenmill::python
