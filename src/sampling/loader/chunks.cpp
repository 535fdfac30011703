#include "sampling/loader/chunks.h"

#include <algorithm>
#include <numeric>

#include "base/permutation.h"
#include "sampling/loader/grouping.h"
#include "sampling/loader/overflow.h"
#include "sampling/numbers.h"

namespace tokenmill {
namespace {

constexpr std::uint64_t kMinRows = 4096;
constexpr std::uint64_t kMaxRows = 131072;
/// A chunk wastes half a sample at its end.
constexpr std::uint64_t kSamplesWanted = 512;

/// Keep these draws apart from those that order the rows, whose second number is a dataset's.
constexpr std::uint64_t kChunkOrder = ~std::uint64_t{0};
constexpr std::uint64_t kSampleOrder = kChunkOrder - 1;

std::uint64_t rows_to_fill(std::span<const WeightedDataset> mix, std::uint64_t sample_tokens) {
  std::uint64_t row_tokens = sample_tokens;
  for (const auto& [dataset, weight] : mix)
    row_tokens = std::min(row_tokens, dataset.tokens() / dataset.size() + 1);
  return std::clamp(kSamplesWanted * sample_tokens / row_tokens, kMinRows, kMaxRows);
}

}  // namespace

Chunks::Chunks(const Sources& sources, SourceRange range, const LoaderSettings& settings)
    : sources_(sources),
      settings_(settings),
      order_(sources, range, settings),
      keeps_groups_(settings.groups_rows() && range.count == 1),
      seed_(settings.seed + (settings.datasets[range.first].shuffle_key << 32)),
      rows_each_(settings.groups_rows()
                     ? rows_to_fill(std::span(sources.mix()).subspan(range.first, range.count),
                                    settings.max_tokens.value_or(*settings.length))
                     : kMinRows),
      count_(divide_up(order_.size(), rows_each_)) {
  if (settings.group_by_length) length_groups_.emplace(sources, order_, settings);
}

std::uint64_t Chunks::chunk_in(std::uint64_t epoch, std::uint64_t slot) const {
  if (!settings_.groups_rows() || !settings_.shuffle) return slot;
  return Permutation(count_, key_of({seed_, kChunkOrder, epoch}))(slot);
}

std::vector<RowSpan> Chunks::draw_rows(std::uint64_t epoch, std::uint64_t first, std::uint64_t stop) const {
  std::vector<std::uint64_t> positions(stop - first);
  std::iota(positions.begin(), positions.end(), first);
  if (length_groups_) {
    const auto grouped = length_groups_->of(epoch);
    for (std::uint64_t& position : positions) position = (*grouped)[position];
  }
  std::vector<RowSpan> rows = order_.rows_at(rows_epoch(epoch), positions);
  sources_.measure(rows);
  return rows;
}

std::vector<RowSpan> Chunks::row_spans_of(std::uint64_t epoch, std::uint64_t chunk,
                                          DatasetReport& losses) const {
  std::vector<RowSpan> row_spans;
  row_spans.reserve(rows_in(chunk));
  for (const RowSpan& row : draw_rows(epoch, chunk * rows_each_, chunk * rows_each_ + rows_in(chunk)))
    fit_row(row, sources_, settings_, epoch, row_spans, losses);
  return row_spans;
}

Samples Chunks::plan(std::uint64_t epoch, std::uint64_t chunk) const {
  DatasetReport losses;
  const std::vector<RowSpan> row_spans = row_spans_of(epoch, chunk, losses);
  Samples samples = settings_.max_tokens
                        ? group_by_budget(row_spans, *settings_.max_tokens, *settings_.batch_size)
                    : settings_.groups_rows() ? pack_best_fit(row_spans, *settings_.length)
                                              : one_each(row_spans);
  if (settings_.groups_rows() && settings_.shuffle)
    samples = shuffled(samples, key_of({seed_, kSampleOrder, epoch, chunk}));
  samples.lossy = losses.cut_tokens + losses.dropped_tokens != 0;
  return samples;
}

std::uint64_t Chunks::count_samples(std::uint64_t epoch, std::uint64_t chunk) const {
  if (settings_.layout != BatchLayout::packed) return plan(epoch, chunk).size();
  DatasetReport unused;
  return count_best_fit(row_spans_of(epoch, chunk, unused), *settings_.length);
}

void Chunks::add_losses(std::uint64_t epoch, std::uint64_t chunk, std::uint64_t first, std::uint64_t stop,
                        std::span<DatasetReport> reports) const {
  std::vector<RowSpan> unused;
  for (const RowSpan& row : draw_rows(epoch, chunk * rows_each_ + first, chunk * rows_each_ + stop)) {
    unused.clear();
    fit_row(row, sources_, settings_, epoch, unused, reports[reports.size() == 1 ? 0 : row.source]);
  }
}

}  // namespace tokenmill
