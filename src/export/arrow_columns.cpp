#include "export/arrow_columns.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <set>

#include "base/text.h"
#include "base/threads.h"
#include "store/dataset_reader.h"

namespace tokenmill {
namespace {

constexpr std::uint64_t kRowsPerTask = 4096;

/// Empty for null. An integer that a float64 would round is "long".
std::string_view type_of_json(std::string_view text) {
  if (text == "null") return {};
  if (text == "true" || text == "false") return "bool";
  if (text.starts_with('"')) return "string";
  if (text.empty() || text.find_first_not_of("+-.0123456789eE") != text.npos) return "json";
  if (text.find_first_of(".eE") != text.npos) return "float64";
  constexpr std::int64_t kExact = std::int64_t{1} << 53;
  std::int64_t number = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), number).ec != std::errc()) return "json";
  return number < -kExact || number > kExact ? "long" : "int64";
}

std::string_view common_json_type(std::set<std::string_view> types) {
  types.erase(std::string_view());
  if (types.contains("float64") || types.contains("long")) types.erase("int64");
  if (types.size() > 1) return "json";
  return types.empty() ? "string" : types.contains("long") ? "int64" : *types.begin();
}

/// Reads rows [first, end) of the part that starts at `start`, and notes their sizes.
void check_cells(const DatasetReader& reader, std::uint64_t start, std::uint64_t first, std::uint64_t end,
                 MappedPart& part) {
  for (std::size_t i = 0; i < part.columns.size(); ++i) {
    MappedColumn& column = part.columns[i];
    for (std::uint64_t row = first; row < end; ++row) {
      const Cell cell = reader.read(start + row, i);
      if (!column.offsets.empty()) column.offsets[row + 1] = static_cast<std::int64_t>(cell.size);
      if (!column.copy.empty()) std::ranges::copy(cell.bytes(), &column.copy[row * cell.bytes().size()]);
    }
  }
}

MappedPart map_part(const DatasetReader& reader, std::uint64_t start, std::uint64_t rows,
                    const std::function<void()>& poll) {
  const Manifest& manifest = reader.manifest();
  MappedPart part{rows, std::vector<MappedColumn>(manifest.columns.size())};
  for (std::size_t i = 0; i < part.columns.size(); ++i) {
    MappedColumn& column = part.columns[i];
    if (has_own_index(manifest.columns[i])) column.offsets.resize(rows + 1);
    if (manifest.columns[i].name == manifest.numbered) {
      column.copy.resize(rows * sizeof(std::int64_t));
    } else {
      column.values = {reader.read(start, i, 0, 0).bytes().data(),
                       reader.read(start + rows - 1, i, UINT64_MAX).bytes().data()};
    }
  }
  parallel_for((rows + kRowsPerTask - 1) / kRowsPerTask, default_threads(),
               [&](std::size_t task) {
                 check_cells(reader, start, task * kRowsPerTask, std::min(rows, (task + 1) * kRowsPerTask),
                             part);
                 if (task % 8 == 7) reader.release_parts(start, start + rows);
               },
               poll);
  reader.release_parts(start, start + rows);
  for (MappedColumn& column : part.columns) {
    for (std::size_t row = 1; row < column.offsets.size(); ++row)
      column.offsets[row] += column.offsets[row - 1];
  }
  return part;
}

}  // namespace

Json arrow_field(const Column& column, std::string_view type) {
  constexpr std::array kLayouts{"ragged", "fixed", "text", "json"};
  return Json::object({{"name", column.name},
                       {"layout", kLayouts.at(static_cast<std::size_t>(column.layout))},
                       {"shape", Json::Array(column.shape.begin(), column.shape.end())},
                       {"index", column.index},
                       {"type", type.empty() ? name_of(column.dtype) : type}});
}

Json arrow_field(std::span<const Dataset> datasets, std::size_t column, const std::function<void()>& poll) {
  const Column& described = datasets.front().columns()[column];
  if (described.layout != ColumnLayout::json) return arrow_field(described);
  std::set<std::string_view> types;
  for (const Dataset& dataset : datasets) {
    const DatasetReader reader(dataset);
    for (std::uint64_t row = 0; row < reader.rows() && !types.contains("json"); ++row) {
      types.insert(type_of_json(trim(reader.read(row, column).bytes())));
      if ((row + 1) % (8 * kRowsPerTask) != 0) continue;
      reader.release();
      poll();
    }
  }
  return arrow_field(described, common_json_type(std::move(types)));
}

std::vector<MappedPart> map_parts(const Dataset& dataset, const std::function<void()>& poll) {
  const DatasetReader reader(dataset);
  std::vector<std::uint64_t> sizes;
  for (const Part& part : reader.manifest().parts) sizes.push_back(part.rows);
  if (reader.metadata().is_pair()) sizes = {reader.rows()};
  std::vector<MappedPart> parts;
  std::uint64_t start = 0;
  for (const std::uint64_t rows : sizes) {
    if (rows != 0) parts.push_back(map_part(reader, start, rows, poll));
    start += rows;
  }
  return parts;
}

}  // namespace tokenmill
