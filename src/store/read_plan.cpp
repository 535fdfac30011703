#include "store/read_plan.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "store/remote/fetched_file.h"
#include "store/row_search.h"
#include "store/stored_dataset.h"

namespace tokenmill {
namespace {

bool has_listed_rows(const StoredDataset& dataset) {
  return dataset.view && !dataset.view->rows.listed.empty();
}

/// Where the rows before `stop` end in the part's column, or the part does.
std::uint64_t end_of_rows(const StoredDataset& dataset, const StoredPart& part, std::size_t column,
                          std::uint64_t stop) {
  const auto [last_part, last] = dataset.locate(stop - 1);
  const ColumnReader& reader = part.columns[column];
  return &last_part == &part ? reader.bytes_of_cell(last).end : reader.file().size();
}

}  // namespace

bool ReadPlan::is_scattered(const DatasetReader& reader) noexcept {
  return reader.is_remote() && has_listed_rows(*reader.stored_);
}

void ReadPlan::add(const CheckedFile& file, WantedRange range) {
  if (file.remote() == nullptr) return;
  range.end = std::min(range.end, file.size());
  ranges_[&file.remote()->in_force()].push_back(range);
}

void ReadPlan::add_length(const DatasetReader& reader, std::uint64_t row, std::size_t column) {
  const auto [part, own_row] = reader.stored_->locate(row);
  if (const auto& index = part.columns[column].index()) {
    const ByteRange length = index->bytes_of_length(own_row);
    add(index->file(), {length.begin, length.end});
  }
}

void ReadPlan::add_entry(const DatasetReader& reader, std::uint64_t row, std::size_t column) {
  add_length(reader, row, column);
  const auto [part, own_row] = reader.stored_->locate(row);
  if (const auto& index = part.columns[column].index()) {
    const ByteRange offsets = index->bytes_of_starts(own_row, own_row + 2);
    add(index->file(), {offsets.begin, offsets.end});
  }
}

void ReadPlan::add_origin(const DatasetReader& reader, std::uint64_t row) {
  const auto [part, own_row] = reader.stored_->locate(row);
  add(part.origins, {own_row * sizeof(std::uint64_t), (own_row + 1) * sizeof(std::uint64_t)});
}

void ReadPlan::add_cell(const DatasetReader& reader, std::uint64_t row, std::size_t column,
                        std::uint64_t begin, std::uint64_t count, Reach reach) {
  if (!reader.is_remote()) return;
  const StoredDataset& dataset = *reader.stored_;
  const auto [part, own_row] = dataset.locate(row);
  const ByteRange cell = part.columns[column].bytes_of_cell(own_row, begin, count);
  const bool goes_on = reach.stop > row && !has_listed_rows(dataset);
  add(part.columns[column].file(),
      {cell.begin, cell.end,
       goes_on ? std::min(cell.begin + reach.bytes, end_of_rows(dataset, part, column, reach.stop)) : 0});
}

void ReadPlan::add_rows(const DatasetReader& reader, std::uint64_t first, std::size_t column, Reach reach) {
  const StoredDataset& dataset = *reader.stored_;
  if (!reader.is_remote() || has_listed_rows(dataset)) return;
  const auto [part, own_row] = dataset.locate(first);
  const std::uint64_t begin = part.columns[column].bytes_of_cell(own_row).begin;
  const std::uint64_t end = end_of_rows(dataset, part, column, reach.stop);
  if (end - begin <= reach.bytes) add(part.columns[column].file(), {begin, end, end, false});
}

void ReadPlan::add_tokens(const DatasetReader& reader, std::uint64_t token, std::size_t column,
                          std::uint64_t count, Reach reach) {
  const StoredPart& part = reader.stored_->part_holding(&StoredPart::first_token, token);
  const CheckedFile& file = part.columns[column].file();
  const std::uint64_t width = size_of(reader.manifest().columns[column].dtype);
  const std::uint64_t begin = (token - part.first_token) * width;
  const std::uint64_t left = reach.stop - std::min(reach.stop, token);
  add(file,
      {begin, begin + count * width, std::min(file.size(), begin + std::min(reach.bytes, left * width))});
}

void ReadPlan::find_tokens(std::span<const Token> tokens) {
  std::vector<RowSearch> searches;
  for (const auto& [reader, token] : tokens) {
    const StoredPart& part = reader->stored_->part_holding(&StoredPart::first_token, token);
    searches.emplace_back(*part.columns[0].index(), token - part.first_token, part.columns[0].numbers());
  }
  while (!searches.empty()) {
    for (const RowSearch& search : searches) {
      // With the lengths, since the last round has those of the row and of the ones that follow it.
      const auto [first, stop] = search.next_rows();
      const PairIndex& index = search.index();
      const ByteRange offsets = index.bytes_of_starts(first, stop + 1);
      add(index.file(), {offsets.begin, offsets.end});
      add(index.file(), {index.bytes_of_length(first).begin, index.bytes_of_length(stop).end});
    }
    start();
    for (RowSearch& search : searches) search.narrow();
    std::erase_if(searches, [](const RowSearch& search) { return search.is_done(); });
  }
}

void ReadPlan::start() {
  for (auto& [file, ranges] : std::exchange(ranges_, {})) file->want(std::move(ranges), holds_);
}

RowsInUse::RowsInUse(const DatasetReader& reader, std::uint64_t first, std::uint64_t end,
                     std::optional<std::size_t> only_column) {
  if (!ReadPlan::is_scattered(reader)) return;
  const auto columns = only_column ? std::views::iota(*only_column, *only_column + 1)
                                   : std::views::iota(std::size_t{0}, reader.manifest().columns.size());
  ReadPlan plan(&holds_);
  for (std::uint64_t row = first; row < end; ++row) {
    for (const std::size_t column : columns) plan.add_entry(reader, row, column);
    if (!only_column) plan.add_origin(reader, row);
  }
  plan.start();
  for (std::uint64_t row = first; row < end; ++row) {
    for (const std::size_t column : columns) plan.add_cell(reader, row, column);
  }
  plan.start();
}

}  // namespace tokenmill
