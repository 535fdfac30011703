#include "store/rewrite/row_copier.h"

#include <algorithm>
#include <functional>
#include <numeric>
#include <stdexcept>
#include <utility>

#include "base/file.h"
#include "store/dataset_writer.h"
#include "tokenmill/error.h"

namespace tokenmill {
namespace {

void check_contract(bool holds, const char* rule) {
  if (!holds) throw std::logic_error(std::string("an operation must ") + rule);
}

}  // namespace

RowCopier::RowCopier(std::span<const RewriteInput> inputs, std::span<const Column> columns,
                     std::span<const Source> sources, bool keeps_origins, Spill spill)
    : batch(columns.begin(), columns.end()),
      inputs_(inputs),
      columns_(columns),
      sources_(sources),
      keeps_origins_(keeps_origins),
      spill_(std::move(spill)) {}

void RowCopier::copy(const Operation& operation, std::uint64_t first, std::uint64_t end) {
  for (ColumnBatch& column : batch) column.rewind({});
  origins.clear();
  dropped.clear();
  counts = {};
  first_ = position_ = first;
  keeps_order_ = operation.plan().order != RowOrder::any;
  operation.choose(first, end, *this);
  check_contract(position_ == end, "make one decision for each position");
  check_contract(operation.plan().order != RowOrder::concatenated || batch[0].rows() == end - first,
                 "keep every row if it concatenates");
  counts.records.tokens = batch[0].numbers();
  release_inputs();
}

const RewriteInput& RowCopier::input_of(std::uint64_t row) const {
  check_contract(row >= inputs_.front().first_row() && row < inputs_.back().end_row(),
                 "name rows that it has");
  return *(std::ranges::upper_bound(inputs_, row, {}, &RewriteInput::first_row) - 1);
}

const RewriteInput& RowCopier::decide(std::uint64_t row) {
  check_contract(!keeps_order_ || row == position_, "declare that it changes the order of rows");
  ++position_;
  return input_of(row);
}

Cell RowCopier::cell(std::uint64_t row, std::size_t column) const {
  const RewriteInput& input = input_of(row);
  return input.rows().cell(row - input.first_row(), column);
}

void RowCopier::keep(std::uint64_t row, std::span<const std::string_view> new_values) {
  constexpr std::size_t kMaxUnreleasedBytes = std::size_t{8} << 20;
  const RewriteInput& input = decide(row);
  const std::uint64_t own_row = row - input.first_row();
  const std::size_t old_columns = input.member().manifest.columns.size();
  check_contract(old_columns + new_values.size() == batch.size(), "give a value for each new column");
  for (std::size_t i = 0; i < old_columns; ++i) {
    append(i, input.is_row_number(own_row, i) ? bytes_of<std::uint64_t>({&row, 1})
                                              : input.rows().cell(own_row, i).bytes());
  }
  for (std::size_t i = old_columns; i < batch.size(); ++i) {
    const Column& column = columns_[i];
    const std::string_view value = new_values[i - old_columns];
    const std::uint64_t unit =
        std::accumulate(column.shape.begin(), column.shape.end(), size_of(column.dtype), std::multiplies());
    check_contract(column.layout == ColumnLayout::fixed ? value.size() == unit : value.size() % unit == 0,
                   "give values of their column's type and shape");
    append(i, value);
  }
  if (keeps_origins_) origins.push_back(input.origin(own_row));
  counts.records.kept += input.starts_record(own_row) ? 1 : 0;
  if (unreleased_bytes_ > kMaxUnreleasedBytes) release_inputs();
}

void RowCopier::append(std::size_t column, std::string_view value) {
  batch[column].append_bytes(value);
  batch[column].end_row();
  batch[column].spill_if_large(spill_);
  unreleased_bytes_ += value.size();
}

void RowCopier::drop(std::uint64_t row, std::string_view reason, std::string_view cause) {
  const RewriteInput& input = decide(row);
  const std::uint64_t own_row = row - input.first_row();
  // A row without an origin is named by its dataset and its number there.
  Origin origin;
  if (input.has_origins()) {
    const std::uint64_t entry = input.origin(own_row);
    const std::uint64_t source = entry >> kOriginLineBits;
    if (source >= sources_.size())
      throw DatasetError(std::string(kOriginFile) + " is damaged: a row has an unknown source",
                         kDamageRemedy);
    origin = {sources_[source].name, entry - (source << kOriginLineBits)};
  } else {
    origin = {shown_location(input.member().location), own_row + 1};
  }
  append_dropped_line(origin.file, origin.line, reason, cause, dropped);
  ++counts.rows.dropped[std::string(reason)].count;
  if (!input.starts_record(own_row)) return;
  RecordCounts::Dropped& records = counts.records.dropped[std::string(reason)];
  if (records.count++ == 0) records.first = origin.file + ":" + std::to_string(origin.line);
}

void RowCopier::release_inputs() {
  unreleased_bytes_ = 0;
  for (const RewriteInput& input : inputs_) {
    if (!input.reader()) continue;
    if (keeps_order_) {
      input.reader()->release_parts(first_ - input.first_row(), position_ - input.first_row());
    } else {
      input.reader()->release();
    }
  }
}

}  // namespace tokenmill
