#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "curation/classifier/model_reader.h"

namespace tokenmill::fasttext {

inline constexpr std::string_view kLabelPrefix = "__label__";
inline constexpr std::uint32_t kAbsent = UINT32_MAX;

/// FNV-1a as fastText has it, over signed bytes.
inline constexpr std::uint32_t kHashStart = 2166136261;
constexpr std::uint32_t hash_on(std::uint32_t hash, char byte) {
  return (hash ^ static_cast<std::uint32_t>(static_cast<std::int8_t>(byte))) * 16777619;
}
constexpr std::uint32_t hash_of(std::string_view word) {
  std::uint32_t hash = kHashStart;
  for (const char byte : word) hash = hash_on(hash, byte);
  return hash;
}

/// A model's words and labels, and the buckets that pruning has left. It borrows the file's bytes.
class Dictionary {
 public:
  Dictionary() = default;
  Dictionary(ModelReader& reader, std::size_t buckets);

  /// Words are numbered from 0, and labels follow them.
  std::size_t word_count() const noexcept { return entries_.size() - labels_.size(); }
  /// Without kLabelPrefix.
  std::span<const std::string> labels() const noexcept { return labels_; }
  std::span<const std::int64_t> label_counts() const noexcept { return label_counts_; }
  bool is_pruned() const noexcept { return is_pruned_; }
  /// Those that the input matrix must have.
  std::size_t row_count() const noexcept { return word_count() + bucket_rows_; }

  /// The number of a word or label, or kAbsent.
  std::uint32_t find(std::string_view word) const { return slots_[slot_of(word)]; }
  /// Turns the buckets of n-grams into input rows, and leaves out those that were pruned.
  void turn_into_rows(std::vector<std::uint32_t>& buckets) const;

 private:
  struct Kept {
    std::uint32_t bucket = kAbsent;
    std::uint32_t row = kAbsent;
  };

  std::size_t slot_of(std::string_view word) const;
  std::size_t slot_of(std::uint32_t bucket) const;
  std::size_t home_of(std::uint32_t bucket) const {
    return bucket * std::uint64_t{0x9E3779B97F4A7C15} >> 32 & (kept_.size() - 1);
  }

  std::vector<std::string_view> entries_;
  std::vector<std::uint32_t> slots_;
  std::vector<std::string> labels_;
  std::vector<std::int64_t> label_counts_;
  bool is_pruned_ = false;
  std::size_t bucket_rows_ = 0;
  std::vector<Kept> kept_;
  /// A bit for the low bits of each kept bucket. Most n-grams were pruned, and this tells so without a
  /// branch.
  std::vector<std::uint32_t> maybe_kept_;
};

}  // namespace tokenmill::fasttext
