#include "tokenmill/dataset.h"

#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "base/cache_root.h"
#include "base/printable.h"
#include "base/text.h"
#include "bindings.h"
#include "conversions.h"
#include "store/dtype.h"
#include "store/metadata.h"
#include "store/read_plan.h"
#include "store/remote/mirror.h"
#include "store/remote/remote_dataset.h"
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

/// What an array keeps alive: the dataset, or a copy of a remote cell, which leaves the cache free to evict.
nb::object owned_value(nb::pointer_and_handle<Dataset> self, std::uint64_t row, std::size_t position,
                       bool with_slots) {
  const Column& column = self.p->columns().at(position);
  const ReadScope scope;
  Cell cell = self.p->cell(row, position);
  if (!metadata_of(*self.p).is_remote()) return cell_value(self.h, column, cell, with_slots);
  const nb::bytes copy(cell.data, cell.bytes().size());
  cell.data = copy.data();
  return cell_value(copy, column, cell, with_slots);
}

nb::typed<nb::dict, nb::str, nb::any> row_of(nb::pointer_and_handle<Dataset> self, std::uint64_t row) {
  nb::dict values;
  const std::vector<Column>& columns = self.p->columns();
  const bool with_slots = has_slots(*self.p);
  for (std::size_t i = 0; i < columns.size(); ++i)
    values[columns[i].name.c_str()] = owned_value(self, row, i, with_slots);
  return values;
}

nb::list column_of(nb::pointer_and_handle<Dataset> self, std::size_t column) {
  constexpr std::uint64_t kRowsAtOnce = 4096;
  const DatasetReader reader(*self.p);
  nb::list values;
  const bool with_slots = has_slots(*self.p);
  for (std::uint64_t first = 0; first < reader.rows(); first += kRowsAtOnce) {
    const std::uint64_t end = std::min(reader.rows(), first + kRowsAtOnce);
    const RowsInUse rows(reader, first, end, column);
    for (std::uint64_t row = first; row < end; ++row)
      values.append(owned_value(self, row, column, with_slots));
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
  }
  return values;
}

/// A local folder with the same files.
std::filesystem::path local_path_of(const Dataset& dataset) {
  const DatasetMetadata& metadata = metadata_of(dataset);
  if (!metadata.is_remote()) return metadata.path;
  if (metadata.is_pair())
    throw DatasetError(printable(metadata.path.string()) + " is a remote pair, and has no local path");
  std::uint64_t bytes = 0;
  for (const auto& [name, file] : metadata.manifest.all_files()) bytes += file.bytes;
  std::filesystem::create_directories(cache_root());
  if (bytes > std::filesystem::space(cache_root()).capacity) {
    throw DatasetError(printable(metadata.path.string()) + " has no local path: its " + with_commas(bytes) +
                           " bytes do not fit the disk of the cache",
                       "Pass the dataset itself, or its URL, which is read by ranges.");
  }
  std::filesystem::path copy = fetch_dataset(metadata.absolute_path);
  metadata.remote->confirm();
  return copy;
}

std::string document_of(const Dataset& self, std::uint64_t row, Tokenizer tokenizer) {
  const nb::gil_scoped_release unlocked;
  const ReadScope scope;
  Buffer<TokenId> ids;
  Buffer<char> text;
  RowDecoder(self, tokenizer).append_text(row, ids, text);
  return std::string(text.view());
}

/// Which open dataset it is a view of, and the requests, the repeated ones and the bytes so far.
nb::tuple traffic_of(const Dataset& dataset) {
  const Traffic& traffic = metadata_of(dataset).remote->traffic();
  return nb::make_tuple(reinterpret_cast<std::uintptr_t>(&traffic), traffic.requests.load(),
                        traffic.repeated_requests.load(), traffic.bytes.load());
}

nb::str file_system_text(const std::string& path) {
  return nb::steal<nb::str>(
      PyUnicode_DecodeFSDefaultAndSize(path.data(), static_cast<Py_ssize_t>(path.size())));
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
             const std::optional<Origin> origin = (nb::gil_scoped_release(), self.origin(row));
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
      .def_prop_ro("is_remote", [](const Dataset& self) { return metadata_of(self).is_remote(); })
      .def_prop_ro("url", [](const Dataset& self) { return metadata_of(self).absolute_path.string(); })
      .def_prop_ro("name", [](const Dataset& self) { return file_system_text(self.path().native()); })
      .def("traffic", traffic_of)
      .def("local_path", local_path_of, Unlocked());
}

}  // namespace tokenmill::python
