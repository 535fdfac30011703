#include "curation/classifier/dictionary.h"

#include <bit>

#include "base/hash.h"
#include "base/utf8.h"

namespace tokenmill::fasttext {

Dictionary::Dictionary(ModelReader& reader, std::size_t buckets) {
  const std::size_t size = reader.count<std::int32_t>();
  const std::size_t words = reader.count<std::int32_t>();
  const std::size_t labels = reader.count<std::int32_t>();
  reader.number<std::int64_t>();  // The tokens that it was trained on.
  const auto pruned = reader.number<std::int64_t>();
  ModelReader::check(words + labels == size && labels > 0 && pruned >= -1,
                     "its counts of words do not add up");
  constexpr std::size_t kMinEntryBytes = 10;
  ModelReader::check(size <= reader.left() / kMinEntryBytes, "it is cut short");

  entries_.reserve(size);
  slots_.assign(std::bit_ceil(2 * size), kAbsent);
  for (std::uint32_t i = 0; i < size; ++i) {
    std::string_view entry = entries_.emplace_back(reader.c_string());
    const std::size_t count = reader.count<std::int64_t>();
    ModelReader::check(reader.flag() == (i >= words), "words and labels are mixed");
    slots_[slot_of(entry)] = i;
    if (i < words) continue;
    if (entry.starts_with(kLabelPrefix)) entry.remove_prefix(kLabelPrefix.size());
    labels_.push_back(utf8::replace_invalid(entry));
    label_counts_.push_back(static_cast<std::int64_t>(count));
  }

  is_pruned_ = pruned >= 0;
  bucket_rows_ = is_pruned_ ? static_cast<std::size_t>(pruned) : buckets;
  if (!is_pruned_) return;
  ModelReader pairs(reader.take(bucket_rows_, 2 * sizeof(std::int32_t)));
  kept_.resize(std::bit_ceil(2 * bucket_rows_ + 1));
  maybe_kept_.resize(std::bit_ceil(bucket_rows_ + 1));
  while (pairs.left() != 0) {
    const auto bucket = static_cast<std::uint32_t>(pairs.count<std::int32_t>());
    const std::size_t row = pairs.count<std::int32_t>();
    ModelReader::check(bucket < buckets && row < bucket_rows_, "a pruned n-gram has no row");
    kept_[slot_of(bucket)] = {bucket, static_cast<std::uint32_t>(words + row)};
    maybe_kept_[bucket / 32 & (maybe_kept_.size() - 1)] |= 1U << bucket % 32;
  }
}

void Dictionary::turn_into_rows(std::vector<std::uint32_t>& buckets) const {
  if (!is_pruned_) {
    for (std::uint32_t& bucket : buckets) bucket += static_cast<std::uint32_t>(word_count());
    return;
  }
  std::size_t count = 0;
  for (const std::uint32_t bucket : buckets) {
    buckets[count] = bucket;
    count += maybe_kept_[bucket / 32 & (maybe_kept_.size() - 1)] >> bucket % 32 & 1;
  }
  buckets.resize(count);
  for (const std::uint32_t bucket : buckets) __builtin_prefetch(&kept_[home_of(bucket)]);
  for (std::uint32_t& bucket : buckets) bucket = kept_[slot_of(bucket)].row;
  std::erase(buckets, kAbsent);
}

std::size_t Dictionary::slot_of(std::string_view word) const {
  const std::size_t mask = slots_.size() - 1;
  std::size_t slot = hash64(word) & mask;
  while (slots_[slot] != kAbsent && entries_[slots_[slot]] != word) slot = (slot + 1) & mask;
  return slot;
}

std::size_t Dictionary::slot_of(std::uint32_t bucket) const {
  const std::size_t mask = kept_.size() - 1;
  std::size_t slot = home_of(bucket);
  while (kept_[slot].bucket != bucket && kept_[slot].bucket != kAbsent) slot = (slot + 1) & mask;
  return slot;
}

}  // namespace tokenmill::fasttext
