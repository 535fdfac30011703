#include "vocabulary/memory_shares.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

#include "base/require.h"
#include "base/text.h"
#include "pipeline/memory_plan.h"

#ifdef __GLIBC__
#include <malloc.h>
#endif

namespace tokenmill::vocabulary {
namespace {

constexpr std::uint64_t kMebibyte = std::uint64_t{1} << 20;
/// What a build's plan asks for, and some to spare.
constexpr std::uint64_t kMinForReading = 36 * kMebibyte;
/// For what reading leaves behind, the sample, and the last huge page of each array.
constexpr std::uint64_t kSlack = 24 * kMebibyte;
/// As measured: the heap of pairs, the tables of two tokenizers, and the text of the files.
constexpr std::uint64_t kBytesPerEntry = 400;

/// In coarse steps, so that chance seldom decides which words are too rare.
std::uint64_t rounded_up(std::uint64_t bytes) { return (bytes / (8 * kMebibyte) + 1) * 8 * kMebibyte; }

}  // namespace

MemoryShares::MemoryShares(std::optional<std::uint64_t> limit, const Recipe& recipe)
    : is_limited_(limit.has_value()),
      limit_(limit.value_or(installed_bytes())),
      used_(rounded_up(resident_bytes())),
      for_vocabulary_(kBytesPerEntry * recipe.vocab_size) {
  const std::uint64_t least = used_ + std::max(kMinForReading, kSlack + for_vocabulary_) + 8 * kMebibyte;
  require(limit_ >= least,
          fmt::format("{} of memory is too little: training this tokenizer needs at least {}",
                      format_bytes(limit_), format_bytes(least)));
}

std::optional<std::uint64_t> MemoryShares::for_reading() const {
  if (!is_limited_) return std::nullopt;
  return resident_bytes() + std::max(kMinForReading, (limit_ - used_) / 2);
}

std::uint64_t MemoryShares::for_counts() const {
  const std::uint64_t free = limit_ - used_;
  return std::min(free - kMinForReading, free / 8 * 3);
}

std::uint64_t MemoryShares::for_held_out_text() const {
  return std::min(32 * kMebibyte, (limit_ - used_) / 32);
}

std::uint64_t MemoryShares::for_words(std::uint64_t counts) const {
  // A reader may have loaded a large library, such as Arrow.
  const std::uint64_t resident = resident_bytes();
  const std::uint64_t used = std::max(used_ + kSlack / 2, rounded_up(resident - std::min(resident, counts)));
  return limit_ - std::min(limit_, used + kSlack / 2 + for_vocabulary_);
}

void release_free_memory() {
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

}  // namespace tokenmill::vocabulary
