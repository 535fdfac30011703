#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "base/buffer.h"
#include "curation/dedup/compared_rows.h"
#include "curation/words.h"

namespace tokenmill::curation {

/// The 5-grams of the words. A shorter text has one, which is all of it, and a text without words has none.
void find_shingles(const Words& words, Buffer<std::uint64_t>& shingles);

/// Gives a row keys, of which two rows that are alike probably share one. Keep one for each thread.
class Sketcher {
 public:
  explicit Sketcher(double threshold);

  /// Valid until the next call.
  std::span<const std::uint64_t> keys_of(const ComparedRow& row);

 private:
  double threshold_;
  std::size_t bands_ = 0;
  std::size_t band_size_ = 0;
  Words words_;
  Buffer<std::uint64_t> shingles_;
  std::vector<std::uint64_t> keys_;
};

}  // namespace tokenmill::curation
