#include "export.h"

#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "base/file.h"
#include "base/text.h"
#include "bindings.h"
#include "conversions.h"
#include "export/arrow_columns.h"
#include "export/export.h"
#include "operations.h"
#include "options/references.h"
#include "rows.h"
#include "store/metadata.h"
#include "store/roles.h"
#include "store/row_source.h"
#include "store/view.h"

namespace tokenmill::python {
namespace {

using namespace nb::literals;

nb::object borrowed_bytes(std::string_view bytes, nb::handle owner) {
  using Array = nb::ndarray<nb::numpy, const std::uint8_t>;
  return Array(reinterpret_cast<const std::uint8_t*>(bytes.empty() ? "" : bytes.data()), {bytes.size()},
               owner)
      .cast(nb::rv_policy::reference);
}

class PyarrowFile final : public TableFile {
 public:
  PyarrowFile(const nb::object& type, std::filesystem::path path, const Json& fields)
      : path_(std::move(path)) {
    call([&] { file_ = share(type(path_, fields.dump())); });
  }

  void write(std::size_t rows, std::span<const TableValues> columns) override {
    call([&] {
      nb::list buffers;
      for (const auto& [values, offsets] : columns)
        buffers.append(nb::make_tuple(borrowed_bytes(values, {}), borrowed_bytes(offsets, {})));
      file_->attr("write")(rows, buffers);
    });
  }

  void close() override {
    call([&] { file_->attr("close")(); });
  }

 private:
  /// A full disk is then the same error for every format.
  template <typename Call>
  void call(Call work) const {
    const nb::gil_scoped_acquire locked;
    try {
      work();
    } catch (const nb::python_error& error) {
      if (!error.matches(PyExc_Exception)) throw;
      int number = 0;
      if (error.matches(PyExc_OSError) && nb::try_cast(error.value().attr("errno"), number))
        throw std::filesystem::filesystem_error("cannot write", path_, {number, std::generic_category()});
      throw Error(nb::str(error.value()).c_str());
    }
  }

  std::filesystem::path path_;
  std::shared_ptr<nb::object> file_;
};

using DatasetsByName = std::vector<std::pair<std::string, Dataset>>;

std::string export_to(const std::variant<std::filesystem::path, DatasetsByName>& data,
                      const std::filesystem::path& output, std::string format,
                      const std::optional<std::string>& layout, std::optional<std::uint64_t> length,
                      std::optional<std::vector<std::string>> columns,
                      const std::optional<std::string>& shard_size, unsigned threads, bool shows_bar) {
  const nb::gil_scoped_release unlocked;
  ProgressBar bar;
  const ExportOptions options{std::move(format),
                              layout ? parse_layout(*layout) : BatchLayout::automatic,
                              length,
                              std::move(columns),
                              shard_size ? std::optional(parse_bytes(*shard_size)) : std::nullopt,
                              threads,
                              load_table_writer,
                              watcher_for(bar, shows_bar)};
  check_export_output(output);
  std::vector<NamedDataset> datasets;
  if (const auto* path = std::get_if<std::filesystem::path>(&data)) {
    datasets = open_named_datasets(*path);
  } else {
    for (const auto& [name, dataset] : std::get<DatasetsByName>(data)) datasets.push_back({name, dataset});
  }
  return export_datasets(std::move(datasets), output, options).to_json(spelled_as_keywords).dump();
}

/// The fields as JSON, and for each part its count of rows and each column's values and offsets.
nb::tuple map_columns(const Dataset& dataset, bool whole) {
  using Mapped = std::pair<Dataset, std::vector<MappedPart>>;
  std::unique_ptr<Mapped> mapped;
  Json fields = Json::array();
  {
    const nb::gil_scoped_release unlocked;
    const std::function<void()> poll = signal_poll();
    // All views of a dataset get the same types.
    const Dataset all = whole_of(dataset);
    for (std::size_t i = 0; i < dataset.columns().size(); ++i)
      fields.push_back(arrow_field({&all, 1}, i, poll));
    mapped =
        std::make_unique<Mapped>(dataset, whole ? map_whole_of(dataset, poll) : map_parts(dataset, poll));
  }
  const nb::capsule owner(mapped.get(), [](void* p) noexcept { delete static_cast<Mapped*>(p); });
  nb::list parts;
  for (const MappedPart& part : mapped.release()->second) {
    nb::list buffers;
    for (const auto& [values, copy, offsets] : part.columns) {
      buffers.append(nb::make_tuple(borrowed_bytes(copy.empty() ? values : bytes_of<char>(copy), owner),
                                    borrowed_bytes(bytes_of<std::int64_t>(offsets), owner)));
    }
    parts.append(nb::make_tuple(part.rows, buffers));
  }
  return nb::make_tuple(fields.dump(), parts);
}

}  // namespace

TableFileOpener load_table_writer() {
  const nb::gil_scoped_acquire locked;
  const auto type = share(nb::module_::import_("tokenmill._export.table_file").attr("TableFile"));
  return [type](const std::filesystem::path& path, const Json& fields) {
    return std::make_unique<PyarrowFile>(*type, path, fields);
  };
}

void bind_export(nb::module_& module) {
  module.def("export", export_to, "data"_a, "output"_a, "format"_a, "layout"_a.none(), "length"_a.none(),
             "columns"_a.none(), "shard_size"_a.none(), "threads"_a, "progress"_a);
  module.def("export_formats", export_format_names);
  module.def("columns_that_trl_ignores", [](const Dataset& dataset) {
    const Manifest& manifest = manifest_of(dataset);
    std::vector<std::string> names;
    for (std::size_t i = 0; i < manifest.columns.size(); ++i) {
      const ColumnRole role = manifest.roles[i];
      if (role == ColumnRole::weights || (role == ColumnRole::media && has_media(manifest)))
        names.push_back(manifest.columns[i].name);
    }
    return names;
  });
  module.def("map_columns", map_columns, "dataset"_a, "whole"_a);
  module.def(
      "content_fingerprint",
      [](const Dataset& dataset) { return rows_of(dataset)->fingerprint(signal_poll()); }, "dataset"_a,
      nb::call_guard<nb::gil_scoped_release>());
}

}  // namespace tokenmill::python
