#include <algorithm>

#include "base/printable.h"
#include "sampling/loader/order.h"
#include "sampling/loader/sampler.h"
#include "sampling/numbers.h"
#include "store/stored_dataset.h"
#include "tokenmill/error.h"

namespace tokenmill {
namespace {

/// A dataset's rows end to end. Its index holds their offsets, so a token is found with no table of our own.
class TokenStream {
 public:
  explicit TokenStream(const Dataset& dataset) : stored_(&dataset.stored()) {
    for (const auto& part : stored_->parts) starts_.push_back(starts_.back() + part->columns[0].numbers());
  }

  std::uint64_t size() const noexcept { return starts_.back(); }

  /// Appends tokens [begin, end).
  void cut(std::size_t source, std::uint64_t begin, std::uint64_t end, std::vector<Piece>& pieces) const {
    while (begin < end) {
      const std::size_t part = std::ranges::upper_bound(starts_, begin) - starts_.begin() - 1;
      const std::uint64_t stop = std::min(end, starts_[part + 1]);
      cut_part(*stored_->parts[part], source, begin - starts_[part], stop - starts_[part], pieces);
      begin = stop;
    }
  }

 private:
  void cut_part(const StoredPart& part, std::size_t source, std::uint64_t begin, std::uint64_t end,
                std::vector<Piece>& pieces) const {
    const ColumnReader& ids = part.columns[0];
    const PairIndex& index = *ids.index();
    std::uint64_t row = 0;
    for (std::uint64_t above = index.sequences(); above - row > 1;) {
      const std::uint64_t middle = row + (above - row) / 2;
      (index.range(middle, ids.numbers()).first <= begin ? row : above) = middle;
    }
    for (bool is_first = true; begin < end; ++row, is_first = false) {
      if (row == index.sequences()) refuse_gaps();
      const auto [first, size] = index.range(row, ids.numbers());
      if (is_first ? begin - first >= size : begin != first) refuse_gaps();
      const std::uint64_t taken = std::min(end, first + size) - begin;
      if (taken == 0) continue;
      pieces.push_back({source, part.first_row + row, static_cast<std::uint32_t>(begin - first),
                        static_cast<std::uint32_t>(taken)});
      begin += taken;
    }
  }

  [[noreturn]] void refuse_gaps() const {
    throw DatasetError("the rows of " + printable(stored_->path.string()) + " do not lie end to end",
                       "Its index is damaged, or was made by hand.");
  }

  const StoredDataset* stored_;
  /// Of each part, and the end.
  std::vector<std::uint64_t> starts_{0};
};

std::vector<std::uint64_t> count_windows(const Sources& sources, const LoaderOptions& options) {
  std::vector<std::uint64_t> counts;
  for (const auto& [dataset, weight] : sources.mix()) {
    const std::uint64_t tokens = dataset.tokens();
    counts.push_back(*options.drop_last ? tokens / *options.length : divide_up(tokens, *options.length));
  }
  return counts;
}

class WindowSampler final : public Sampler {
 public:
  WindowSampler(const Sources& sources, const LoaderOptions& options)
      : order_(sources.mix(), count_windows(sources, options), options),
        length_(*options.length),
        drops_tail_(*options.drop_last) {
    for (const auto& [dataset, weight] : sources.mix()) streams_.emplace_back(dataset);
  }

  std::uint64_t count(std::uint64_t /*epoch*/) const override { return order_.size(); }

  std::uint64_t available(std::uint64_t /*epoch*/, std::uint64_t first, std::uint64_t wanted) const override {
    return std::min(wanted, order_.size() - std::min(first, order_.size()));
  }

  Samples get(std::uint64_t epoch, std::uint64_t first, std::uint64_t count) const override {
    Samples samples;
    for (std::uint64_t position = first; position < first + count; ++position) {
      const auto [source, window] = order_.at(epoch, position);
      const TokenStream& stream = streams_[source];
      stream.cut(source, window * length_, std::min((window + 1) * length_, stream.size()), samples.pieces);
      samples.end_sample();
    }
    return samples;
  }

  EpochReport losses(std::uint64_t epoch) const override {
    EpochReport report;
    report.repeats = order_.repeats(epoch);
    for (const TokenStream& stream : streams_) {
      report.left_over_tokens += drops_tail_ ? stream.size() % length_ : 0;
    }
    return report;
  }

 private:
  Order order_;
  std::vector<TokenStream> streams_;
  std::uint64_t length_;
  bool drops_tail_;
};

}  // namespace

std::unique_ptr<Sampler> make_window_sampler(const Sources& sources, const LoaderOptions& options) {
  return std::make_unique<WindowSampler>(sources, options);
}

}  // namespace tokenmill
