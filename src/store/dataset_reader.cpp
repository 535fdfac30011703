#include "store/dataset_reader.h"

#include <algorithm>
#include <span>
#include <utility>

#include "store/id_range.h"
#include "store/stored_dataset.h"

namespace tokenmill {

Dataset open_by_ranges(const std::string& url, std::shared_ptr<Transport> transport) {
  return Dataset(StoredDataset::open_by_ranges(url, std::move(transport)));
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

Cell DatasetReader::read_any_ids(std::uint64_t row, std::size_t column, std::uint64_t count) const {
  const auto [part, own_row] = stored_->locate(row);
  return part.columns.at(column).cell(own_row, 0, count);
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
  const StoredPart& part = stored_->part_holding(&StoredPart::first_token, token);
  const ColumnReader& ids = part.columns[0];
  const auto [row, offset] = ids.index()->find(token - part.first_token, ids.numbers());
  return {part.first_row + row, offset};
}

Cell DatasetReader::read_tokens(std::uint64_t token, std::size_t column, std::uint64_t count) const {
  const StoredPart& part = stored_->part_holding(&StoredPart::first_token, token);
  const ColumnReader& reader = part.columns[column];
  const std::uint64_t first = token - part.first_token;
  const Cell cell = reader.run(first, std::min(count, reader.numbers() - first));
  if ((reader.file().has_checksums() && manifest().tokenizer) || !find_wrong_id(*stored_, column, cell))
    return cell;
  // The error names the row.
  for (auto [row, begin] = find_token(token);; ++row, begin = 0) read(row, column, begin);
}

std::uint64_t DatasetReader::end_of_part(std::uint64_t token) const {
  const StoredPart& part = stored_->part_holding(&StoredPart::first_token, token);
  return part.first_token + part.columns[0].numbers();
}

std::uint64_t DatasetReader::offset_of(std::uint64_t row) const {
  const auto [part, own_row] = stored_->locate(row);
  return part.columns[0].bytes_of_cell(own_row).begin;
}

std::uint64_t DatasetReader::documents() const noexcept { return stored_->documents; }

std::uint64_t DatasetReader::document_start(std::uint64_t document) const {
  if (document >= documents()) return rows();
  if (stored_->view) return document;
  const StoredPart& part = stored_->part_holding(&StoredPart::first_document, document);
  return part.first_row + part.columns[0].index()->boundary(document - part.first_document);
}

DatasetReader::OriginEntry DatasetReader::origin_entry(std::uint64_t row) const {
  const auto [part, own_row] = stored_->locate(row);
  const std::uint64_t offset = own_row * sizeof(std::uint64_t);
  part.origins.check(offset, sizeof(std::uint64_t));
  const auto entry = part.origins.load<std::uint64_t>(offset);
  return {part.number, entry >> kOriginLineBits == 0 ? entry + part.lines_before : entry};
}

bool DatasetReader::is_row_number(std::uint64_t row, std::size_t column) const {
  const auto [part, own_row] = stored_->locate(row);
  return !stored_->view && part.columns[column].is_row_number(own_row);
}

void DatasetReader::prefetch(std::uint64_t row, std::uint64_t begin, std::uint64_t count) const {
  if (is_remote()) return;
  const auto [part, own_row] = stored_->locate(row);
  part.columns.front().prefetch(own_row, begin, count);
}

void DatasetReader::prefetch_size(std::uint64_t row) const {
  const auto [part, own_row] = stored_->locate(row);
  part.columns.front().index()->prefetch_size(own_row);
}

void DatasetReader::release_parts(std::uint64_t first, std::uint64_t end) const noexcept {
  if (first >= end || is_remote()) return;
  if (stored_->view) return DatasetReader(stored_->view->whole).release();
  for (const auto& part :
       std::span(stored_->parts).subspan(stored_->part_holding(&StoredPart::first_row, first).number)) {
    if (part->first_row >= end) break;
    MappedFile::release(part->origins.mapping());
    for (const ColumnReader& column : part->columns) {
      MappedFile::release(column.file().mapping());
      if (column.index()) column.index()->release();
    }
  }
}

void DatasetReader::release(std::uint64_t first, std::uint64_t end) const {
  if (stored_->view || is_remote()) return release_parts(first, end);
  if (first == end || &stored_->locate(first).part != &stored_->locate(end - 1).part) return;
  const char* const begin = read(first, 0, 0, 0).bytes().data();
  const char* const stop = read(end - 1, 0, UINT64_MAX).bytes().data();
  if (begin <= stop) MappedFile::release({begin, stop});
}

}  // namespace tokenmill
