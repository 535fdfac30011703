#include "curation/dedup/sketch.h"

#include "base/file.h"
#include "base/hash.h"
#include "simd/min_hash.h"

namespace tokenmill::curation {
namespace {

constexpr std::size_t kShingleWords = 5;
/// Of the pairs that are exactly as alike as the threshold, those that share no band.
constexpr double kMaxMissed = 0.03;

}  // namespace

void find_shingles(const Words& words, Buffer<std::uint64_t>& shingles) {
  words.ngrams(kShingleWords, shingles);
  if (shingles.empty() && !words.hashes().empty()) shingles.push_back(hash_of_words(words.hashes()));
}

// The longest bands that miss few enough pairs bring up the fewest unlike ones: 15 of 7 hashes, for 0.8.
Sketcher::Sketcher(double threshold) : threshold_(threshold), bands_(simd::kMinHashes), band_size_(1) {
  double shared = 1;
  for (std::size_t size = 1; size <= simd::kMinHashes; ++size) {
    shared *= threshold;
    double missed = 1;
    std::size_t bands = 0;
    for (; missed > kMaxMissed && (bands + 1) * size <= simd::kMinHashes; ++bands) missed *= 1 - shared;
    if (missed > kMaxMissed) break;
    bands_ = bands;
    band_size_ = size;
  }
}

std::span<const std::uint64_t> Sketcher::keys_of(const ComparedRow& row) {
  keys_.clear();
  row.split(row.body(), words_);
  find_shingles(words_, shingles_);
  if (shingles_.empty()) return keys_;
  // Rows with the same words meet under this key, however crowded their bands are.
  keys_.push_back(hash64_of_block(bytes_of(words_.hashes()), row.media));
  // With so few shingles, one more or one less is too great a difference.
  const auto count = static_cast<double>(shingles_.size());
  if (count / (count + 1) < threshold_ && words_.hashes().size() < 2 * kShingleWords) return keys_;
  const simd::MinHashes minima = simd::min_hashes(shingles_.span());
  for (std::size_t band = 0; band < bands_; ++band) {
    const auto hashes = std::span<const std::uint32_t>(minima).subspan(band * band_size_, band_size_);
    keys_.push_back(hash64(bytes_of(hashes), row.media + band + 1));
  }
  return keys_;
}

}  // namespace tokenmill::curation
