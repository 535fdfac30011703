#include "tokenmill/dataset.h"

#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "bindings.h"
#include "conversions.h"
#include "store/dtype.h"
#include "store/metadata.h"
#include "store/row_text.h"
#include "store/slot_masks.h"

namespace tokenmill::python {
namespace {

using namespace nb::literals;

nb::object stored_value(nb::handle owner, const Column& column, const Cell& cell) {
  if (column.layout == ColumnLayout::text || column.layout == ColumnLayout::json) {
    nb::str text(cell.bytes().data(), cell.size);
    return column.layout == ColumnLayout::text ? text : nb::module_::import_("json").attr("loads")(text);
  }
  return with_type(cell.dtype, [&]<typename T>(T) -> nb::object {
    const auto* numbers = static_cast<const T*>(cell.data);
    using Array = nb::ndarray<nb::numpy, const T>;
    if (column.layout == ColumnLayout::ragged) return Array(numbers, {cell.size}, owner).cast();
    if (column.shape.empty()) return nb::cast(+*numbers);
    const std::vector<std::size_t> shape(column.shape.begin(), column.shape.end());
    return Array(numbers, shape.size(), shape.data(), owner).cast();
  });
}

bool has_slots(const Dataset& dataset) { return std::ranges::any_of(dataset.columns(), is_slot_mask); }

/// Rows with slots go to torch's indexing and to a model as they are, so they have the types that those take.
nb::object cell_value(nb::handle owner, const Column& column, const Cell& cell, bool with_slots) {
  nb::object value = stored_value(owner, column, cell);
  const bool is_float = column.dtype == Dtype::float32 || column.dtype == Dtype::float64;
  if (!with_slots || column.layout != ColumnLayout::ragged || is_float) return value;
  return value.attr("astype")(is_slot_mask(column) ? "bool" : "int64");
}

std::vector<std::string> slot_masks(const Dataset& self) {
  std::vector<std::string> names;
  for (const Column& column : self.columns()) {
    if (is_slot_mask(column)) names.push_back(column.name);
  }
  return names;
}

nb::typed<nb::dict, nb::str, nb::any> row_of(nb::pointer_and_handle<Dataset> self, std::uint64_t row) {
  nb::dict values;
  const std::vector<Column>& columns = self.p->columns();
  const bool with_slots = has_slots(*self.p);
  for (std::size_t i = 0; i < columns.size(); ++i) {
    values[columns[i].name.c_str()] = cell_value(self.h, columns[i], self.p->cell(row, i), with_slots);
  }
  return values;
}

nb::list column_of(nb::pointer_and_handle<Dataset> self, std::size_t column) {
  nb::list values;
  const bool with_slots = has_slots(*self.p);
  for (std::uint64_t row = 0; row < self.p->size(); ++row) {
    values.append(cell_value(self.h, self.p->columns().at(column), self.p->cell(row, column), with_slots));
    if (row % 4096 == 0 && PyErr_CheckSignals() != 0) throw nb::python_error();
  }
  return values;
}

std::string document_of(const Dataset& self, std::uint64_t row, Tokenizer tokenizer) {
  const nb::gil_scoped_release unlocked;
  Buffer<TokenId> ids;
  Buffer<char> text;
  RowDecoder(self, tokenizer).append_text(row, ids, text);
  return std::string(text.view());
}

}  // namespace

void bind_dataset(nb::module_& module) {
  using Unlocked = nb::call_guard<nb::gil_scoped_release>;
  nb::class_<Dataset>(module, "Dataset")
      .def_static(
          "open",
          [](const std::filesystem::path& path, std::optional<std::uint64_t> vocab_size) {
            return vocab_size ? Dataset::open(path, *vocab_size) : Dataset::open(path);
          },
          "path"_a, "vocab_size"_a = nb::none(), Unlocked())
      .def(
          "verify", [](const Dataset& self) { self.verify(signal_poll()); }, Unlocked())
      .def_prop_ro("vocab_size", [](const Dataset& self) { return metadata_of(self).id_limit; })
      .def("__len__", &Dataset::size)
      .def("row", row_of, "row"_a)
      .def("column", column_of, "column"_a)
      .def_prop_ro("is_view", [](const Dataset& self) { return metadata_of(self).is_view(); })
      .def("text", document_of, "row"_a, "tokenizer"_a)
      .def("tokenizer", &Dataset::tokenizer, Unlocked())
      .def("origin",
           [](const Dataset& self, std::uint64_t row) {
             const std::optional<Origin> origin = self.origin(row);
             return origin ? std::optional(std::pair(origin->file, origin->line)) : std::nullopt;
           })
      .def_prop_ro("columns",
                   [](const Dataset& self) {
                     std::vector<std::string> names;
                     for (const Column& column : self.columns()) names.push_back(column.name);
                     return names;
                   })
      .def_prop_ro("slot_masks", slot_masks)
      .def_prop_ro("tokens", &Dataset::tokens)
      .def_prop_ro(
          "holds_documents",
          [](const Dataset& self) { return metadata_of(self).manifest.traits.row_type == RowType::document; })
      .def_prop_ro("manifest", &Dataset::manifest)
      .def_prop_ro("path", &Dataset::path);
}

}  // namespace tokenmill::python
