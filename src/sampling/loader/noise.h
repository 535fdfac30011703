#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/mersenne_twister.h"
#include "sampling/batch_memory.h"
#include "sampling/loader/sampler.h"

namespace tokenmill {

/// Masks a batch's ids. Each sequence has torch's generator to itself, seeded by its place in the order, so
/// neither threads nor ranks change it. Threads may share one.
class Noiser {
 public:
  /// The arguments must outlive this. Throws std::invalid_argument, and DatasetError without a tokenizer.
  Noiser(const Sources& sources, const LoaderSettings& options);

  /// `samples` has the numbers of those that the batch's `sequences` were made of.
  void apply(const Samples& sequences, std::uint64_t epoch, std::span<const std::uint64_t> samples,
             Batch& batch, const BatchMemory& memory) const;

 private:
  void mask(std::span<std::int64_t> ids, std::int64_t* labels, MersenneTwister& random) const;
  /// Returns the timestep.
  std::int64_t diffuse(std::span<std::int64_t> ids, MersenneTwister& random) const;
  /// A batch with no label has a mean loss of NaN.
  void mask_one_if_none(const Samples& sequences, std::uint64_t key, Batch& batch) const;
  std::size_t ids_in(std::span<const RowSpan> sequence) const;
  bool is_spared(std::int64_t id) const {
    return static_cast<std::uint64_t>(id) < spared_.size() && spared_[id] != 0;
  }

  const Sources& sources_;
  const LoaderSettings& options_;
  std::int64_t mask_id_ = 0;
  /// By id.
  std::vector<std::uint8_t> spared_;
  std::vector<TokenId> replacements_;
};

}  // namespace tokenmill
