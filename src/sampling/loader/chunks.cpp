#include "sampling/loader/chunks.h"

#include <algorithm>

#include "base/permutation.h"
#include "sampling/loader/grouping.h"
#include "sampling/loader/lane_plan.h"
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
constexpr std::uint64_t kLaneRowOrder = kChunkOrder - 2;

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
      rows_each_(order_.blocks() ? order_.blocks()->lanes() * order_.blocks()->units_in_block()
                 : settings.groups_rows()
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
  // Lane after lane, so that neighbouring rows stay together.
  const std::uint64_t lanes = order_.blocks() ? order_.blocks()->lanes() : 1;
  auto next = positions.begin();
  for (std::uint64_t start = first; start < first + lanes; ++start) {
    for (std::uint64_t position = start; position < stop; position += lanes) *next++ = position;
  }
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

Samples Chunks::group(std::span<const RowSpan> row_spans) const {
  if (settings_.max_tokens) return group_by_budget(row_spans, *settings_.max_tokens, *settings_.batch_size);
  return settings_.groups_rows() ? pack_best_fit(row_spans, *settings_.length) : one_each(row_spans);
}

std::vector<std::span<const RowSpan>> Chunks::lanes_of(std::span<const RowSpan> row_spans) const {
  if (!order_.blocks()) return {row_spans};
  return cut_into_lanes(row_spans, order_.blocks()->lanes(), settings_);
}

Samples Chunks::plan_lanes(std::span<const RowSpan> row_spans, std::uint64_t chunk, std::uint64_t key) const {
  const std::vector<std::span<const RowSpan>> lanes = lanes_of(row_spans);
  std::vector<Samples> samples(lanes.size());
  for (std::size_t lane = 0; lane < lanes.size(); ++lane) {
    if (!settings_.groups_rows()) {
      samples[lane] = group(lanes[lane]);
      continue;
    }
    // Groups stay the same in every epoch, so the rows are shuffled by a key that has none.
    const Samples rows = shuffled(one_each(lanes[lane]), key_of({seed_, kLaneRowOrder, chunk, lane}));
    samples[Permutation(lanes.size(), key)(lane)] = shuffled(group(rows.row_spans), key_of({key, lane}));
  }
  return interleave(lanes, samples, !settings_.groups_rows());
}

Samples Chunks::plan(std::uint64_t epoch, std::uint64_t chunk) const {
  DatasetReport losses;
  const std::vector<RowSpan> row_spans = row_spans_of(epoch, chunk, losses);
  const std::uint64_t key = key_of({seed_, kSampleOrder, epoch, chunk});
  Samples samples = order_.blocks() ? plan_lanes(row_spans, chunk, key) : group(row_spans);
  if (settings_.groups_rows() && settings_.shuffle && !order_.blocks()) samples = shuffled(samples, key);
  samples.lossy = losses.cut_tokens + losses.dropped_tokens != 0;
  return samples;
}

std::uint64_t Chunks::count_samples(std::uint64_t epoch, std::uint64_t chunk) const {
  if (settings_.layout != BatchLayout::packed) return plan(epoch, chunk).size();
  DatasetReport unused;
  const std::vector<RowSpan> row_spans = row_spans_of(epoch, chunk, unused);
  std::uint64_t count = 0;
  for (const std::span<const RowSpan> lane : lanes_of(row_spans))
    count += count_best_fit(lane, *settings_.length);
  return count;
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
