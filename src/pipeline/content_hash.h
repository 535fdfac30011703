#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "store/row_text.h"

namespace tokenmill {

/// Hashes what a row says: its text, so that the width of its ids, the added ones and the tokenizer do not
/// count. Without a tokenizer it is the ids. Threads may share one.
class ContentHash {
 public:
  ContentHash(const Dataset& dataset, std::uint64_t seed);

  /// Of the rows from `first` on.
  void compute(std::uint64_t first, std::span<std::uint64_t> hashes) const;

 private:
  Dataset dataset_;
  std::uint64_t seed_;
  std::optional<RowDecoder> decoder_;
};

}  // namespace tokenmill
