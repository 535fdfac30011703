#include "store/paired_rows.h"

#include <algorithm>
#include <optional>
#include <stdexcept>

#include "base/printable.h"
#include "store/dataset_writer.h"
#include "store/stored_dataset.h"
#include "tokenmill/error.h"

namespace tokenmill {
namespace {

constexpr std::size_t kPairedBatchBytes = std::size_t{1} << 20;
constexpr std::string_view kAttentionMask = "attention_mask";

std::optional<std::size_t> find_mask(const RowSource& rows) {
  const auto mask = std::ranges::find(rows.columns(), kAttentionMask, &Column::name);
  if (mask == rows.columns().end()) return std::nullopt;
  if (mask->layout == ColumnLayout::ragged) return mask - rows.columns().begin();
  throw DatasetError("the attention_mask of " + printable(rows.name()) +
                     " is not a list of numbers in each row");
}

void release(const RowSource& rows) {
  if (rows.stored() == nullptr) return;
  for (const auto& part : rows.stored()->parts) {
    for (const ColumnReader& column : part->columns) column.release();
  }
}

/// Gives the entries of origin.bin, with the sources of all parts numbered through.
class Origins {
 public:
  explicit Origins(const StoredDataset* dataset) {
    if (dataset == nullptr) return;
    const auto lacks_them = [](const auto& part) {
      return part->origins.bytes().empty() && part->columns[0].index()->sequences() != 0;
    };
    if (std::ranges::none_of(dataset->parts, lacks_them)) parts_ = dataset->parts;
  }

  /// Rows must come in order.
  void add(std::uint64_t row) {
    if (parts_.empty()) return;
    for (; parts_.size() > 1 && row >= parts_[1]->first_row; parts_ = parts_.subspan(1))
      earlier_sources_ += parts_[0]->sources().size();
    entries.push_back(parts_[0]->origin_entry(row - parts_[0]->first_row) +
                      (earlier_sources_ << kOriginLineBits));
  }

  Buffer<std::uint64_t> entries;

 private:
  std::span<const std::unique_ptr<StoredPart>> parts_;
  std::uint64_t earlier_sources_ = 0;
};

}  // namespace

std::vector<Column> paired_columns(const RowSource& clean, const RowSource& other,
                                   const std::string& prefix) {
  const Column& ids = other.columns()[0];
  const Column* const mask = find_mask(other) ? &other.columns()[*find_mask(other)] : nullptr;
  const std::string ids_name = prefix + std::string(kInputIds);
  std::vector<Column> columns = clean.columns();
  for (const Column& column : {Column{ids_name, ColumnLayout::ragged, ids.dtype},
                               Column{prefix + std::string(kAttentionMask),
                                      ColumnLayout::ragged,
                                      mask != nullptr ? mask->dtype : Dtype::uint8,
                                      {},
                                      mask == nullptr || mask->index == ids.name ? ids_name : ""}}) {
    if (!is_column_name(column.name))
      throw std::invalid_argument(quote(column.name) + " cannot be a column's name");
    if (std::ranges::count(columns, column.name, &Column::name) != 0) {
      throw std::invalid_argument(printable(clean.name()) + " has a column " + quote(column.name) +
                                  " already; choose another prefix");
    }
    columns.push_back(column);
  }
  return columns;
}

void write_paired_rows(const RowSource& clean, const RowSource& other, const Manifest& manifest,
                       const Staging& staging, const std::function<void()>& poll) {
  DatasetWriter writer(staging, manifest.columns);
  if (const StoredDataset* stored = clean.stored()) {
    writer.copy_tokenizer(*stored);
    for (std::size_t part = 0; part < stored->parts.size(); ++part)
      writer.copy_sources_and_dropped(*stored, part);
  }
  RowBatch batch(manifest.columns.begin(), manifest.columns.end());
  Origins origins(clean.stored());
  const std::optional<std::size_t> mask = find_mask(other);
  const std::size_t own_columns = clean.columns().size();
  std::string ones;
  std::size_t bytes = 0;
  const auto add = [&](std::size_t column, std::string_view cell) {
    batch[column].append_bytes(cell);
    batch[column].end_row();
    bytes += cell.size() + sizeof(std::int32_t);
  };
  for (std::uint64_t row = 0, rows = clean.size(); row < rows; ++row) {
    for (std::size_t i = 0; i < own_columns; ++i) add(i, clean.cell(row, i).bytes());
    const Cell ids = other.cell(row, 0);
    add(own_columns, ids.bytes());
    if (!mask) ones.resize(ids.size, 1);
    add(own_columns + 1, mask ? other.cell(row, *mask).bytes() : ones);
    origins.add(row);
    if (bytes < kPairedBatchBytes && row + 1 < rows) continue;
    writer.append(batch, origins.entries.span());
    for (ColumnBatch& column : batch) column.rewind({});
    origins.entries.clear();
    bytes = 0;
    release(clean);
    release(other);
    poll();
  }
  writer.finish(manifest);
}

}  // namespace tokenmill
