#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "sampling/loader/sources.h"

namespace tokenmill {

/// Consecutive samples. A sample is one line of a batch or, under a token budget, one rank's whole batch.
struct Samples {
  std::vector<Piece> pieces;
  /// Sample i is pieces[starts[i]] up to pieces[starts[i + 1]].
  std::vector<std::size_t> starts{0};
  bool lossy = false;

  std::size_t size() const noexcept { return starts.size() - 1; }
  std::span<const Piece> operator[](std::size_t i) const {
    return std::span(pieces).subspan(starts[i], starts[i + 1] - starts[i]);
  }
  std::uint64_t tokens() const noexcept {
    std::uint64_t total = 0;
    for (const Piece& piece : pieces) total += piece.size;
    return total;
  }
  void end_sample() { starts.push_back(pieces.size()); }
  void add(std::span<const Piece> sample) {
    pieces.insert(pieces.end(), sample.begin(), sample.end());
    end_sample();
  }
};

/// Lets a sampler find a place again without going through all that comes before it.
struct Bookmark {
  std::uint64_t chunk = 0;
  std::uint64_t first_sample = 0;
};

/// Each epoch's samples, in order. It knows nothing of batch sizes or ranks. Threads may share one.
class Sampler {
 public:
  virtual ~Sampler() = default;

  /// It may read all rows' lengths, and calls the options' `poll` meanwhile.
  virtual std::uint64_t count(std::uint64_t epoch) const = 0;
  virtual bool counts_differ() const { return false; }
  /// How many of samples [first, first + wanted) exist. It reads no further than those.
  virtual std::uint64_t available(std::uint64_t epoch, std::uint64_t first, std::uint64_t wanted) const = 0;
  /// They must exist.
  virtual Samples get(std::uint64_t epoch, std::uint64_t first, std::uint64_t count) const = 0;

  /// Fills in the repeats, and what never becomes part of a sample.
  virtual EpochReport losses(std::uint64_t epoch) const = 0;

  virtual Bookmark bookmark(std::uint64_t /*epoch*/, std::uint64_t /*sample*/) const { return {}; }
  virtual void remember(std::uint64_t /*epoch*/, const Bookmark& /*bookmark*/) const {}
};

// The arguments must outlive the sampler.
std::unique_ptr<Sampler> make_window_sampler(const Sources& sources, const LoaderOptions& options);
std::unique_ptr<Sampler> make_row_sampler(const Sources& sources, const LoaderOptions& options);

}  // namespace tokenmill
