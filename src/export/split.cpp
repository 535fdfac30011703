#include "export/split.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/printable.h"
#include "base/text.h"
#include "sampling/numbers.h"
#include "store/row_runs.h"
#include "tokenmill/error.h"

namespace tokenmill::exporting {
namespace {

/// Bounds the memory of a chunk of rows that are empty or nearly so.
constexpr std::uint64_t kMaxSamplesTaken = std::uint64_t{1} << 15;
/// About what a token takes in a table, with its label and its mask.
constexpr std::uint64_t kBytesOfToken = 8;

}  // namespace

bool keeps_rows_whole(const Sampling& sampling, const Dataset& dataset) {
  return sampling.layout == BatchLayout::padded && !(sampling.length && is_plain_text(dataset));
}

Split::Split(std::string name, Dataset dataset, const Sampling& sampling, std::span<const std::size_t> others,
             const std::function<void()>& poll)
    : name_(std::move(name)),
      dataset_(std::move(dataset)),
      reader_(dataset_),
      has_sentences_(reader_.documents() != reader_.rows()),
      size_(dataset_.size()),
      tokens_(dataset_.tokens()) {
  if (sampling.length && sampling.layout != BatchLayout::windows && !is_plain_text(dataset_))
    refuse_rows_above(*sampling.length, poll);
  for (const std::size_t column : others) {
    if (dataset_.columns()[column].layout != ColumnLayout::ragged) per_row_columns_.push_back(column);
  }
  for (std::uint64_t row = 0; row < size_ && !per_row_columns_.empty(); ++row) {
    other_bytes_ += other_bytes_in(row);
    if (row % kMaxSamplesTaken == 0) poll();
  }
  if (keeps_rows_whole(sampling, dataset_)) return;
  if (sampling.drop_last) tokens_ -= tokens_ % *sampling.length;
  if (tokens_ == 0) return;

  LoaderOptions options;
  options.layout = sampling.layout;
  options.length = sampling.length;
  options.drop_last = sampling.drop_last;
  options.batch_size = 1;
  options.shuffle = false;
  options.columns.emplace();
  // Nothing is padded, and looking the id up would load the tokenizer.
  options.pad_id = 0;
  options.poll = poll;
  const std::vector<WeightedDataset> mix{{dataset_}};
  batcher_ = std::make_unique<Batcher>(mix, resolve_settings(options, mix));
  size_ = batcher_->sampler().count(0);
}

void Split::refuse_rows_above(std::uint64_t length, const std::function<void()>& poll) const {
  const std::vector<ColumnRole>& roles = reader_.manifest().roles;
  std::uint64_t longest = 0;
  std::uint64_t count = 0;
  std::uint64_t first = 0;
  for (std::uint64_t row = 0; row < reader_.rows(); ++row) {
    std::uint64_t size = 0;
    for (std::size_t column = 0; column < roles.size(); ++column) {
      if (is_ids(roles[column])) size = std::max(size, reader_.size(row, column));
    }
    longest = std::max(longest, size);
    if (size > length && count++ == 0) first = row;
    if (row % kMaxSamplesTaken == 0) poll();
  }
  if (count == 0) return;
  throw Error(fmt::format("{} would be above {} tokens: the longest has {}, and the first is {}",
                          count_of(count, "row"), with_commas(length), with_commas(longest), describe(first)),
              fmt::format("Such rows cannot be split. Raise ‹--length› to {}, or build again with a "
                          "‹--max-length›.",
                          longest));
}

std::uint64_t Split::other_bytes_in(std::uint64_t row) const {
  std::uint64_t bytes = 0;
  for (const std::size_t column : per_row_columns_)
    bytes += reader_.size(row, column) * size_of(dataset_.columns()[column].dtype);
  return bytes;
}

std::vector<SampleRange> Split::shards(std::uint64_t max_tokens) const {
  const std::uint64_t count = std::min(size_, divide_up(tokens_, std::max<std::uint64_t>(max_tokens, 1)));
  const auto share = [count](std::uint64_t total, std::uint64_t shards) {
    return total / count * shards + std::min(shards, total % count);
  };
  std::vector<SampleRange> ranges;
  std::uint64_t first = 0;
  for (std::uint64_t i = 1; i <= count; ++i) {
    // A shard of rows ends with the row that has its last token, so that each has some.
    std::uint64_t end = batcher_ ? share(size_, i) : reader_.find_token(share(tokens_, i) - 1).row + 1;
    if (end > first) ranges.push_back({std::exchange(first, end), end});
  }
  ranges.back().end = size_;
  return ranges;
}

Samples Split::take(SampleRange range, std::uint64_t max_tokens, Samples used) const {
  const std::uint64_t available = std::min(range.end - range.first, kMaxSamplesTaken);
  Samples samples = std::move(used);
  samples.row_spans.clear();
  samples.starts.resize(1);
  if (batcher_) {
    const std::uint64_t count = std::max<std::uint64_t>(max_tokens / *batcher_->settings().length, 1);
    batcher_->sampler().get(0, range.first, std::min(count, available), samples);
    return samples;
  }
  for (std::uint64_t tokens = 0; samples.size() < available && tokens < max_tokens;) {
    const std::uint64_t row = range.first + samples.size();
    const auto size = static_cast<std::uint32_t>(reader_.size(row));
    // In place: copying a struct whose fields were just stored stalls the processor.
    RowSpan& span = samples.row_spans.emplace_back();
    span.row = row;
    span.size = size;
    samples.end_sample();
    tokens += size + other_bytes_in(row) / kBytesOfToken;
  }
  return samples;
}

std::optional<Cell> Split::read_at_once(std::span<const RowSpan> spans) const {
  if (batcher_ || spans.size() < 2) return std::nullopt;
  return read_run(dataset_, spans.front().row, spans.back().row);
}

bool Split::opens_document(std::uint64_t row) const {
  if (!has_sentences_) return true;
  std::uint64_t next = 0;
  for (std::uint64_t high = reader_.documents(); next < high;) {
    const std::uint64_t middle = next + (high - next) / 2;
    reader_.document_start(middle) <= row ? next = middle + 1 : high = middle;
  }
  const std::uint64_t first = next == 0 ? 0 : reader_.document_start(next - 1);
  while (row > first && reader_.size(row - 1) == 0) --row;
  return row == first;
}

std::string Split::describe(std::uint64_t row) const {
  const std::optional<Origin> origin = dataset_.origin(row);
  return fmt::format("row {} of {}{}", row, printable(name_),
                     origin ? fmt::format(" ({}:{})", printable(origin->file), origin->line) : "");
}

}  // namespace tokenmill::exporting
