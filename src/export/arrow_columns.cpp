#include "export/arrow_columns.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <numeric>
#include <set>

#include "base/function_ref.h"
#include "base/text.h"
#include "base/threads.h"
#include "store/dataset_reader.h"
#include "store/slot_masks.h"
#include "store/view.h"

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

/// Calls `work(first, end)` on all threads for rows [0, rows), which start at `start` in the dataset.
void for_each_task(const DatasetReader& reader, std::uint64_t start, std::uint64_t rows,
                   const std::function<void()>& poll, FunctionRef<void(std::uint64_t, std::uint64_t)> work) {
  const auto run = [&](std::size_t task) {
    work(task * kRowsPerTask, std::min(rows, (task + 1) * kRowsPerTask));
    if (task % 8 == 7) reader.release_parts(start, start + rows);
  };
  parallel_for((rows + kRowsPerTask - 1) / kRowsPerTask, default_threads(), run, poll);
  reader.release_parts(start, start + rows);
}

/// A part with its offsets, and no values yet.
MappedPart measure_part(const DatasetReader& reader, std::uint64_t start, std::uint64_t rows,
                        const std::function<void()>& poll) {
  MappedPart part{rows, std::vector<MappedColumn>(reader.manifest().columns.size())};
  for (std::size_t i = 0; i < part.columns.size(); ++i) {
    if (!has_own_index(reader.manifest().columns[i])) continue;
    std::vector<std::int64_t>& offsets = part.columns[i].offsets;
    offsets.resize(rows + 1);
    for_each_task(reader, start, rows, poll, [&](std::uint64_t first, std::uint64_t end) {
      for (std::uint64_t row = first; row < end; ++row)
        offsets[row + 1] = static_cast<std::int64_t>(reader.size(start + row, i));
    });
    std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  }
  return part;
}

void copy_column(const DatasetReader& reader, std::uint64_t start, std::size_t position, MappedPart& part,
                 const std::function<void()>& poll) {
  const std::vector<Column>& columns = reader.manifest().columns;
  const Column& column = columns[position];
  const auto owner =
      std::ranges::find(columns, column.index.empty() ? column.name : column.index, &Column::name);
  const std::vector<std::int64_t>& offsets = part.columns.at(owner - columns.begin()).offsets;
  const std::uint64_t width = reader.size(start, position);
  const auto bytes_before = [&](std::uint64_t row) {
    return (offsets.empty() ? row * width : static_cast<std::uint64_t>(offsets[row])) * size_of(column.dtype);
  };
  std::vector<char>& copy = part.columns[position].copy;
  copy.resize(bytes_before(part.rows));
  for_each_task(reader, start, part.rows, poll, [&](std::uint64_t first, std::uint64_t end) {
    for (std::uint64_t row = first; row < end; ++row)
      std::ranges::copy(reader.read(start + row, position).bytes(), copy.data() + bytes_before(row));
  });
}

/// Rows [first, end) of a dataset that is no view, of which only the index is checked.
std::vector<MappedPart> map_range(const Dataset& dataset, std::uint64_t first, std::uint64_t end,
                                  const std::function<void()>& poll) {
  const DatasetReader reader(dataset);
  const Manifest& manifest = reader.manifest();
  std::vector<std::uint64_t> sizes;
  sizes.reserve(manifest.parts.size());
  for (const Part& part : manifest.parts) sizes.push_back(part.rows);
  if (reader.metadata().is_pair()) sizes = {reader.rows()};
  std::vector<MappedPart> parts;
  std::uint64_t part_end = 0;
  for (const std::uint64_t size : sizes) {
    const std::uint64_t start = std::max(first, part_end);
    part_end += size;
    const std::uint64_t stop = std::min(end, part_end);
    if (start >= stop) continue;
    MappedPart& part = parts.emplace_back(measure_part(reader, start, stop - start, poll));
    for (std::size_t i = 0; i < part.columns.size(); ++i) {
      if (manifest.columns[i].name == manifest.numbered) {
        copy_column(reader, start, i, part, poll);
      } else {
        part.columns[i].values = {reader.read(start, i, 0, 0).bytes().data(),
                                  reader.read(stop - 1, i, UINT64_MAX).bytes().data()};
      }
    }
  }
  return parts;
}

void check_cells(const Dataset& dataset, const std::function<void()>& poll) {
  const DatasetReader reader(dataset);
  for_each_task(reader, 0, reader.rows(), poll, [&](std::uint64_t first, std::uint64_t end) {
    for (std::size_t column = 0; column < dataset.columns().size(); ++column) {
      for (std::uint64_t row = first; row < end; ++row) reader.read(row, column);
    }
  });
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
  if (described.layout != ColumnLayout::json)
    return arrow_field(described, is_slot_mask(described) ? "bool" : "");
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
  const RowList* const rows = rows_in_whole(dataset);
  if (rows == nullptr || rows->listed.empty()) {
    check_cells(dataset, poll);
    const std::uint64_t first = rows == nullptr ? 0 : rows->first;
    return map_range(whole_of(dataset), first, first + dataset.size(), poll);
  }
  const DatasetReader reader(dataset);
  std::vector<MappedPart> parts;
  MappedPart& part = parts.emplace_back(measure_part(reader, 0, reader.rows(), poll));
  for (std::size_t i = 0; i < part.columns.size(); ++i) copy_column(reader, 0, i, part, poll);
  return parts;
}

std::vector<MappedPart> map_whole_of(const Dataset& view, const std::function<void()>& poll) {
  check_cells(view, poll);
  const Dataset whole = whole_of(view);
  return map_range(whole, 0, whole.size(), poll);
}

}  // namespace tokenmill
