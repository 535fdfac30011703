#include "store/rewrite/row_copier.h"

#include <algorithm>
#include <functional>
#include <numeric>
#include <stdexcept>
#include <utility>

#include "base/file.h"
#include "base/utf8.h"
#include "store/dataset_writer.h"
#include "store/merge/shard_steps.h"
#include "store/read_plan.h"
#include "store/view.h"
#include "tokenmill/error.h"

namespace tokenmill {
namespace {

constexpr std::size_t kMaxUnreleasedBytes = std::size_t{8} << 20;

void check_contract(bool holds, const char* rule) {
  if (!holds) throw std::logic_error(std::string("an operation must ") + rule);
}

}  // namespace

RowCopier::RowCopier(const RewriteInput& input, std::span<const Column> columns,
                     std::span<const Source> sources, bool keeps_origins, Spill spill)
    : batch(columns.begin(), columns.end()),
      input_(input),
      columns_(columns),
      sources_(sources),
      keeps_origins_(keeps_origins),
      spill_(std::move(spill)) {}

void RowCopier::copy(const Operation& operation, std::uint64_t first, std::uint64_t end) {
  for (ColumnBatch& column : batch) column.rewind({});
  origins.clear();
  dropped.clear();
  counts = {};
  keys_.clear();
  values_.clear();
  made_values_.clear();
  first_ = next_ = first;
  keeps_examples_ = operation.plan().keeps_examples;
  sorting_ = operation.plan().order == RowOrder::sorted ? &operation : nullptr;
  std::optional<RowsInUse> rows;
  if (input_.reader()) rows.emplace(*input_.reader(), first - input_.first_row(), end - input_.first_row());
  operation.choose(first, end, *this);
  if (rows && sorting_ != nullptr) fetched_values_ = rows->scope().take();
  check_contract(next_ == end, "make one decision for each row");
  check_contract(operation.plan().order != RowOrder::concatenated || batch[0].rows() == end - first,
                 "keep every row if it concatenates");
  if (keys_.empty()) release_input();
}

void RowCopier::add_to(RowSorter& sorter) {
  for (std::size_t i = 0; i < keys_.size(); ++i) {
    const auto values = std::span(values_).subspan(i * batch.size(), batch.size());
    sorter.add(keys_[i], keeps_origins_ ? origins[i] : 0, values);
    unreleased_bytes_ += values[0].size();
    if (unreleased_bytes_ > kMaxUnreleasedBytes) release_input();
  }
  release_input();
}

std::uint64_t RowCopier::decide(std::uint64_t row) {
  check_contract(row == next_++ && row < input_.end_row(), "make one decision for each row, in order");
  return row - input_.first_row();
}

void RowCopier::copy_row(std::uint64_t row, std::optional<std::string_view> ids,
                         std::span<const std::string_view> new_values) {
  const std::uint64_t own_row = decide(row);
  const std::size_t old_columns = input_.member().manifest.columns.size();
  check_contract(old_columns + new_values.size() == batch.size(), "give a value for each new column");
  if (ids) {
    counts.records.tokens += ids->size() / size_of(columns_[0].dtype);
    append(0, *ids, false);
  }
  for (std::size_t i = ids ? 1 : 0; i < old_columns; ++i) {
    if (input_.is_row_number(own_row, i)) {
      append(i, bytes_of<std::uint64_t>({&row, 1}), false);
      continue;
    }
    const Cell cell = input_.rows().cell(own_row, i);
    if (i == 0) counts.records.tokens += cell.size;
    append(i, cell.bytes(), true);
  }
  for (std::size_t i = old_columns; i < batch.size(); ++i) {
    const Column& column = columns_[i];
    const std::string_view value = new_values[i - old_columns];
    const std::uint64_t unit =
        std::accumulate(column.shape.begin(), column.shape.end(), size_of(column.dtype), std::multiplies());
    check_contract(column.layout == ColumnLayout::fixed ? value.size() == unit : value.size() % unit == 0,
                   "give values of their column's type and shape");
    append(i, value, false);
  }
  if (sorting_ != nullptr) keys_.push_back(sorting_->sort_key(row));
  if (keeps_origins_) origins.push_back(input_.origin(own_row));
  counts.records.kept += input_.starts_record(own_row) ? 1 : 0;
  if (unreleased_bytes_ > kMaxUnreleasedBytes) release_input();
}

void RowCopier::append(std::size_t column, std::string_view value, bool is_mapped) {
  unreleased_bytes_ += value.size();
  if (sorting_ != nullptr) return values_.push_back(is_mapped ? value : made_values_.emplace_back(value));
  batch[column].append_bytes(value);
  batch[column].end_row();
  batch[column].spill_if_large(spill_);
}

Origin RowCopier::origin_of(std::uint64_t own_row) const {
  // A row without an origin is named by its dataset and its number there.
  if (!input_.has_origins()) {
    const Dataset* const view = input_.member().view();
    return {shown_location(input_.member().location),
            (view != nullptr ? row_in_whole(*view, own_row) : own_row) + 1};
  }
  const std::uint64_t entry = input_.origin(own_row);
  const std::uint64_t source = entry >> kOriginLineBits;
  if (source >= sources_.size())
    throw DatasetError(std::string(kOriginFile) + " is damaged: a row has an unknown source", kDamageRemedy);
  return {sources_[source].name, entry - (source << kOriginLineBits)};
}

void RowCopier::note_example(std::uint64_t row, std::string_view reason, std::string_view cause,
                             const Json& details) {
  if (!keeps_examples_) return;
  Json::Array& examples = counts.examples[std::string(reason)];
  if (examples.size() == kMaxExamples) return;
  const Origin origin = origin_of(row - input_.first_row());
  Json example = Json::object({{"row", row},
                               {"file", utf8::replace_invalid(origin.file)},
                               {"line", origin.line},
                               {"cause", utf8::replace_invalid(cause)}});
  if (details.is_object()) {
    for (const auto& [name, value] : details.as_object()) example.set(name, value);
  }
  examples.push_back(std::move(example));
}

void RowCopier::edit(std::uint64_t row, std::string_view ids, std::span<const std::string_view> new_values,
                     std::string_view reason, std::string_view cause) {
  copy_row(row, ids, new_values);
  ++counts.edited[std::string(reason)];
  note_example(row, reason, cause, {});
}

void RowCopier::drop(std::uint64_t row, std::string_view reason, std::string_view cause,
                     const Json& details) {
  const std::uint64_t own_row = decide(row);
  const Origin origin = origin_of(own_row);
  append_dropped_line(origin.file, origin.line, reason, cause, dropped);
  if (details.is_object() && !details.as_object().empty()) {
    // In place of the line's closing brace, and without the opening one of the details.
    dropped.resize(dropped.rfind('}'));
    dropped.append(", ").append(details.dump(), 1).push_back('\n');
  }
  note_example(row, reason, cause, details);
  ++counts.rows.dropped[std::string(reason)].count;
  if (!input_.starts_record(own_row)) return;
  RecordCounts::Dropped& records = counts.records.dropped[std::string(reason)];
  if (records.count++ == 0) records.first = origin.file + ":" + std::to_string(origin.line);
}

void RowCopier::release_input() {
  unreleased_bytes_ = 0;
  if (input_.reader())
    input_.reader()->release_parts(first_ - input_.first_row(), next_ - input_.first_row());
}

}  // namespace tokenmill
