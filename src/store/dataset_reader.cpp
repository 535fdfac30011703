#include "store/dataset_reader.h"

#include <algorithm>
#include <cstring>
#include <span>
#include <utility>

#include "store/id_range.h"
#include "store/stored_dataset.h"

namespace tokenmill {
namespace {

/// The last part that starts at or before `position`, where `start` says what is counted.
const StoredPart& part_holding(const StoredDataset& dataset, std::uint64_t StoredPart::* start,
                               std::uint64_t position) {
  return **(std::ranges::upper_bound(dataset.parts, position, {},
                                     [start](const auto& part) { return (*part).*start; }) -
            1);
}

}  // namespace

Dataset open_by_ranges(const std::string& name, FileOpener files) {
  return Dataset(StoredDataset::open_by_ranges(name, std::move(files)));
}

Cell DatasetReader::read(std::uint64_t row, std::size_t column, std::uint64_t begin,
                         std::uint64_t count) const {
  const auto [part, own_row] = stored_->locate(row);
  const ColumnReader& reader = part.columns.at(column);
  const Cell cell = reader.cell(own_row, begin, count);
  // Without a tokenizer, the ids were copied from a pair, and the checksums do not vouch for that.
  if (!reader.file().has_checksums() || !manifest().tokenizer) check_id_range(*stored_, row, column, cell);
  return cell;
}

Cell DatasetReader::read_any_ids(std::uint64_t row, std::size_t column) const {
  const auto [part, own_row] = stored_->locate(row);
  return part.columns.at(column).cell(own_row);
}

std::uint64_t DatasetReader::size(std::uint64_t row, std::size_t column) const {
  const auto [part, own_row] = stored_->locate(row);
  return part.columns[column].size(own_row);
}

DatasetReader::TokenPlace DatasetReader::find_token(std::uint64_t token) const {
  if (stored_->view) {
    const std::vector<std::uint64_t>& starts = stored_->view->first_tokens;
    const auto step = std::ranges::upper_bound(starts, token) - 1;
    TokenPlace place{static_cast<std::uint64_t>(step - starts.begin()) * StoredView::kRowsPerStep,
                     token - *step};
    while (place.offset >= size(place.row)) place.offset -= size(place.row++);
    return place;
  }
  const StoredPart& part = part_holding(*stored_, &StoredPart::first_token, token);
  const ColumnReader& ids = part.columns[0];
  const auto [row, offset] = ids.index()->find(token - part.first_token, ids.numbers());
  return {part.first_row + row, offset};
}

std::uint64_t DatasetReader::documents() const noexcept { return stored_->documents; }

std::uint64_t DatasetReader::document_start(std::uint64_t document) const {
  if (document >= documents()) return rows();
  if (stored_->view) return document;
  const StoredPart& part = part_holding(*stored_, &StoredPart::first_document, document);
  return part.first_row + part.columns[0].index()->boundary(document - part.first_document);
}

DatasetReader::OriginEntry DatasetReader::origin_entry(std::uint64_t row) const {
  const auto [part, own_row] = stored_->locate(row);
  std::uint64_t entry = 0;
  const std::uint64_t offset = own_row * sizeof(entry);
  part.origins.check(offset, sizeof(entry));
  std::memcpy(&entry, &part.origins.bytes()[offset], sizeof(entry));
  return {part.number, entry >> kOriginLineBits == 0 ? entry + part.lines_before : entry};
}

bool DatasetReader::is_row_number(std::uint64_t row, std::size_t column) const {
  const auto [part, own_row] = stored_->locate(row);
  return !stored_->view && part.columns[column].is_row_number(own_row);
}

void DatasetReader::prefetch(std::uint64_t row, std::uint64_t begin, std::uint64_t count) const {
  const auto [part, own_row] = stored_->locate(row);
  part.columns.front().prefetch(own_row, begin, count);
}

void DatasetReader::prefetch_size(std::uint64_t row) const {
  const auto [part, own_row] = stored_->locate(row);
  part.columns.front().index()->prefetch_size(own_row);
}

void DatasetReader::release_parts(std::uint64_t first, std::uint64_t end) const noexcept {
  if (first >= end) return;
  if (stored_->view) return DatasetReader(stored_->view->whole).release();
  for (const auto& part :
       std::span(stored_->parts).subspan(part_holding(*stored_, &StoredPart::first_row, first).number)) {
    if (part->first_row >= end) break;
    MappedFile::release(part->origins.bytes());
    for (const ColumnReader& column : part->columns) {
      MappedFile::release(column.file().bytes());
      if (column.index()) column.index()->release();
    }
  }
}

void DatasetReader::release(std::uint64_t first, std::uint64_t end) const {
  if (stored_->view) return release_parts(first, end);
  if (first == end || &stored_->locate(first).part != &stored_->locate(end - 1).part) return;
  const char* const begin = read(first, 0, 0, 0).bytes().data();
  const char* const stop = read(end - 1, 0, UINT64_MAX).bytes().data();
  if (begin <= stop) MappedFile::release({begin, stop});
}

}  // namespace tokenmill
