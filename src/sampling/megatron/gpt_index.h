#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>

#include "base/function_ref.h"
#include "sampling/megatron/index_cache.h"
#include "sampling/splits.h"
#include "tokenmill/dataset.h"

namespace tokenmill {

struct GptIndexOptions {
  RowRange rows;
  std::uint64_t length = 0;
  /// At least this many; without it, one epoch's.
  std::optional<std::uint64_t> samples;
  std::uint32_t seed = 1234;
  /// Whether a sample ends with the next one's first token.
  bool extra_token = true;
  bool keep_partial = false;
  /// Empty for none.
  std::filesystem::path cache;
};

/// One split's samples, in the order of Megatron's GPTDataset. Threads may share one.
class GptIndex {
 public:
  /// Throws DatasetError if samples are asked of no tokens, and std::invalid_argument past the limits.
  GptIndex(const Dataset& dataset, const GptIndexOptions& options);

  std::uint64_t size() const noexcept { return plan_.samples; }
  /// In one epoch.
  std::uint64_t tokens() const noexcept { return plan_.tokens; }
  const GptIndexOptions& options() const noexcept { return options_; }
  const Dataset& dataset() const noexcept { return dataset_; }

  /// Reports each row that the sample has tokens of, with those tokens. Throws std::out_of_range.
  void read(std::uint64_t sample, FunctionRef<void(std::uint64_t row, const Cell& tokens)> on_row) const;

  // Megatron's three arrays. The sample index holds pairs.
  std::span<const std::uint32_t> document_index() const { return index_.numbers().first(plan_.documents); }
  std::span<const std::uint32_t> sample_index() const {
    return index_.numbers().subspan(plan_.documents, 2 * (size() + 1));
  }
  std::span<const std::uint32_t> shuffle_index() const { return index_.numbers().last(size()); }

  struct Plan {
    std::uint64_t tokens = 0;
    std::uint64_t documents = 0;
    std::uint64_t samples = 0;
    /// Those before a last epoch that is shuffled apart, or else all.
    std::uint64_t early_documents = 0;
    std::uint64_t early_samples = 0;
  };

 private:
  GptIndex(const Buffer<std::uint32_t>& lengths, Dataset dataset, const GptIndexOptions& options);

  Dataset dataset_;
  GptIndexOptions options_;
  Plan plan_;
  CachedIndex index_;
};

}  // namespace tokenmill
