#include "sampling/loader/chunks.h"

#include <algorithm>

#include "base/permutation.h"
#include "sampling/loader/crops.h"
#include "sampling/loader/grouping.h"
#include "sampling/numbers.h"

namespace tokenmill {
namespace {

constexpr std::uint64_t kLeastRows = 4096;
constexpr std::uint64_t kMostRows = 131072;
/// A chunk wastes half a sample at its end.
constexpr std::uint64_t kSamplesWanted = 512;

/// Keep these draws apart from those that order the rows, whose second number is a dataset's.
constexpr std::uint64_t kChunkOrder = ~std::uint64_t{0};
constexpr std::uint64_t kSampleOrder = kChunkOrder - 1;

std::vector<std::uint64_t> count_rows(const Sources& sources) {
  std::vector<std::uint64_t> rows;
  for (const auto& [dataset, weight] : sources.mix()) rows.push_back(dataset.size());
  return rows;
}

std::uint64_t rows_to_fill(const Sources& sources, std::uint64_t sample_tokens) {
  std::uint64_t row_tokens = sample_tokens;
  for (const auto& [dataset, weight] : sources.mix()) {
    row_tokens = std::min(row_tokens, dataset.tokens() / dataset.size() + 1);
  }
  return std::clamp(kSamplesWanted * sample_tokens / row_tokens, kLeastRows, kMostRows);
}

}  // namespace

Chunks::Chunks(const Sources& sources, const LoaderOptions& options)
    : sources_(sources),
      options_(options),
      order_(sources.mix(), count_rows(sources), options),
      groups_(options.layout == BatchLayout::packed || options.max_tokens),
      is_one_to_one_(!groups_ &&
                     (!options.length || options.overflow == Overflow::crop ||
                      (options.overflow == Overflow::cut &&
                       std::ranges::none_of(sources.mix(), has_targets, &WeightedDataset::dataset)))),
      rows_each_(groups_ ? rows_to_fill(sources, options.max_tokens.value_or(*options.length)) : kLeastRows),
      count_(divide_up(order_.size(), rows_each_)) {
  if (options.group_by_length) length_groups_.emplace(sources, order_, options);
}

void Chunks::fit(Piece row, std::uint64_t epoch, std::vector<Piece>& pieces, EpochReport& losses) const {
  const auto limit = static_cast<std::uint32_t>(options_.length.value_or(row.size));
  if (row.size == 0 && options_.layout == BatchLayout::packed) {
    ++losses.dropped_rows;
    return;
  }
  if (row.size <= limit) {
    pieces.push_back(row);
    return;
  }
  const Overflow overflow = *options_.overflow;
  const std::uint32_t offered = overflow == Overflow::split  ? row.size
                                : overflow == Overflow::drop ? 0
                                                             : limit;
  const std::uint32_t start = overflow == Overflow::crop ? crop_start(row, limit, options_.seed, epoch) : 0;
  std::uint32_t kept = 0;
  for (std::uint32_t begin = 0; begin < offered; begin += limit) {
    const Piece piece{row.source, row.row, start + begin, std::min(limit, offered - begin)};
    if (!sources_.trains(piece)) continue;
    pieces.push_back(piece);
    kept += piece.size;
  }
  if (kept == 0) {
    ++losses.dropped_rows;
    losses.dropped_tokens += row.size;
  } else {
    ++(overflow == Overflow::split ? losses.split_rows : losses.cut_rows);
    losses.cut_tokens += row.size - kept;
  }
}

Chunks::Chunk Chunks::plan(std::uint64_t epoch, std::uint64_t chunk) const {
  const bool shuffles_groups = groups_ && options_.shuffle;
  if (shuffles_groups) chunk = Permutation(count_, key_of({options_.seed, kChunkOrder, epoch}))(chunk);
  // One dataset's rows keep their groups, so that all epochs have the same number of steps.
  const std::uint64_t rows_epoch = groups_ && sources_.mix().size() == 1 ? 0 : epoch;

  const auto grouped = length_groups_ ? length_groups_->of(epoch) : nullptr;
  std::vector<Piece> rows;
  const std::uint64_t end = std::min((chunk + 1) * rows_each_, order_.size());
  for (std::uint64_t position = chunk * rows_each_; position < end; ++position) {
    const auto [source, row] = order_.at(rows_epoch, grouped ? (*grouped)[position] : position);
    rows.push_back({source, row});
  }
  // In a loop of their own, the cache misses overlap.
  for (Piece& row : rows) row.size = sources_.length(row.source, row.row);

  Chunk planned;
  std::vector<Piece> pieces;
  for (const Piece& row : rows) fit(row, epoch, pieces, planned.losses);
  if (options_.max_tokens) {
    planned.samples = group_by_budget(pieces, *options_.max_tokens, *options_.batch_size);
  } else {
    planned.samples = groups_ ? pack_best_fit(pieces, *options_.length) : one_each(pieces);
  }
  if (shuffles_groups) {
    planned.samples = shuffled(planned.samples, key_of({options_.seed, kSampleOrder, epoch, chunk}));
  }
  return planned;
}

}  // namespace tokenmill
