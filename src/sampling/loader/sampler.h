#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "sampling/loader/blocks.h"
#include "sampling/loader/order.h"
#include "sampling/loader/settings.h"
#include "sampling/loader/sources.h"

namespace tokenmill {

/// Consecutive samples. A sample is one sequence of a batch or, under a token budget, one rank's whole batch.
struct Samples {
  std::vector<RowSpan> row_spans;
  /// Sample i is row spans[starts[i]] up to row spans[starts[i + 1]].
  std::vector<std::size_t> starts{0};
  bool lossy = false;
  /// Set beforehand, it has the windows of remote datasets appended by token, which reads no index.
  bool by_token = false;
  /// Only a chunk's plan in block order has these.
  struct Lanes {
    std::uint32_t count = 0;
    std::vector<std::uint16_t> of_sample{};
    /// By row.
    std::vector<Block> blocks{};
  } lanes{};

  std::size_t size() const noexcept { return starts.size() - 1; }
  std::span<const RowSpan> operator[](std::size_t i) const {
    return std::span(row_spans).subspan(starts[i], starts[i + 1] - starts[i]);
  }
  std::uint64_t tokens() const noexcept {
    std::uint64_t total = 0;
    for (const RowSpan& row_span : row_spans) total += row_span.size;
    return total;
  }
  void end_sample() { starts.push_back(row_spans.size()); }
  void add(std::span<const RowSpan> sample) {
    row_spans.insert(row_spans.end(), sample.begin(), sample.end());
    end_sample();
  }
};

/// Lets a sampler find a place again without going through all that comes before it.
struct Bookmark {
  std::uint64_t chunk = 0;
  std::uint64_t first_sample = 0;
};

/// Where one dataset stands in its own endless sequence of samples.
struct DatasetPlace {
  /// How often it has been gone through.
  std::uint64_t pass = 0;
  std::uint64_t sample = 0;
  Bookmark bookmark{};
};

/// Each epoch's samples, in order. It knows nothing of batch sizes or ranks. Threads may share one.
/// Any call may have to read all rows' lengths, and calls the settings' `poll` meanwhile.
class Sampler {
 public:
  virtual ~Sampler() = default;

  virtual std::uint64_t count(std::uint64_t epoch) const = 0;
  virtual bool counts_differ() const { return false; }
  /// How many of samples [first, first + wanted) exist.
  virtual std::uint64_t available(std::uint64_t epoch, std::uint64_t first, std::uint64_t wanted) const {
    return std::min(wanted, count(epoch) - std::min(first, count(epoch)));
  }
  /// Appends samples that exist.
  virtual void get(std::uint64_t epoch, std::uint64_t first, std::uint64_t count, Samples& out) const = 0;

  /// These two are for block order, and a sample that exists. The second appends the blocks that it draws on.
  virtual Lane lane_of(std::uint64_t epoch, std::uint64_t sample) const = 0;
  virtual void add_blocks(std::uint64_t epoch, std::uint64_t sample, std::vector<Block>& out) const = 0;

  /// Fills in the repeats, and what never becomes part of a sample. `reports` has one for each dataset.
  virtual void report_losses(std::uint64_t epoch, std::span<DatasetReport> reports) const = 0;

  /// One for each sequence of samples that it draws on.
  virtual std::vector<DatasetPlace> places_at(std::uint64_t epoch, std::uint64_t sample) const {
    return {{epoch, sample}};
  }
  /// Takes what places_at() gave, in this process or another.
  virtual void resume(std::uint64_t /*epoch*/, std::uint64_t /*sample*/,
                      std::span<const DatasetPlace> /*places*/) {}
};

/// A sampler that reads the data itself, and that a mix can draw on.
class DataSampler : public Sampler {
 public:
  /// What one pass over its dataset gives. The samples of a large packed dataset are an estimate.
  struct Yield {
    std::uint64_t samples;
    std::uint64_t rows;
    std::uint64_t tokens;
  };
  virtual Yield yield() const = 0;

  /// Adds what is lost along with samples [first, stop).
  virtual void add_losses(std::uint64_t epoch, std::uint64_t first, std::uint64_t stop,
                          std::span<DatasetReport> reports) const = 0;
};

// The arguments must outlive the sampler.
std::unique_ptr<DataSampler> make_window_sampler(const Sources& sources, SourceRange range,
                                                 const LoaderSettings& settings);
std::unique_ptr<DataSampler> make_row_sampler(const Sources& sources, SourceRange range,
                                              const LoaderSettings& settings);
/// `samplers` has one for each dataset.
std::unique_ptr<Sampler> make_mix_sampler(const Sources& sources,
                                          std::vector<std::unique_ptr<DataSampler>> samplers,
                                          const LoaderSettings& settings);

/// Adds `times` the part's counts of split, cut, dropped and left-over rows and tokens.
inline void add_loss_counts(const DatasetReport& part, DatasetReport& total, std::uint64_t times = 1) {
  for (const auto count :
       {&DatasetReport::split_rows, &DatasetReport::cut_rows, &DatasetReport::cut_tokens,
        &DatasetReport::dropped_rows, &DatasetReport::dropped_tokens, &DatasetReport::left_over_tokens}) {
    total.*count += part.*count * times;
  }
}

}  // namespace tokenmill
