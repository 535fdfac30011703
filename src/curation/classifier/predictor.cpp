#include "curation/classifier/predictor.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "simd/byte_positions.h"
#include "simd/piece_keys.h"

namespace tokenmill::fasttext {
namespace {

constexpr std::string_view kEndOfLine = "</s>";
/// The words or rows that are fetched from memory together.
constexpr std::size_t kBatch = 64;

}  // namespace

Predictor::Predictor(const Model& model, std::size_t cache_bytes)
    : model_(model),
      entry_bytes_((sizeof(Entry) + model.dimension() * sizeof(float) + 31) / 32 * 32),
      entry_count_(std::max<std::size_t>(cache_bytes / entry_bytes_, 2) - 1),
      cache_((entry_count_ + 1) * entry_bytes_, Pages::Fill::zeros),
      decoded_(kBatch * model.dimension()) {}

std::span<const float> Predictor::predict(std::string_view text) {
  sum_.assign(model_.dimension(), 0);
  row_count_ = 0;
  hashes_.clear();
  lookups_.clear();

  static constexpr auto kSpaces = simd::ByteSet::of({" \n\r\t\v\f\0", 7});
  std::size_t start = 0;
  const auto end_word = [&](std::size_t end) {
    const std::string_view word(text.data() + start, end - start);
    start = end + 1;
    // fastText reads no further than this word, which would hide the rest of a text from the filter.
    if (word.empty() || word == kEndOfLine) return;
    lookups_.push_back(look_up(word, text.data() + text.size()));
    if (lookups_.size() == kBatch) add_words();
  };
  simd::for_each_position(text, kSpaces, end_word);
  end_word(text.size());
  lookups_.push_back(look_up(kEndOfLine, kEndOfLine.data() + kEndOfLine.size()));
  add_words();
  add_word_ngrams();

  const std::size_t labels = model_.dictionary().labels().size();
  if (row_count_ == 0) {
    scores_.assign(labels, 0);
  } else {
    const auto share = static_cast<float>(1 / static_cast<double>(row_count_));
    for (float& value : sum_) value *= share;
    model_.score(sum_, scores_);
  }
  return {scores_.data(), labels};
}

Predictor::Lookup Predictor::look_up(std::string_view word, const char* text_end) const {
  // From its byte 16 - n on, this masks the first n.
  static constexpr std::uint64_t kMasks[4] = {UINT64_MAX, UINT64_MAX, 0, 0};
  Key key;
  std::size_t slot = entry_count_;
  if (word.size() <= simd::kMaxKeyBytes) {
    std::uint64_t bytes[2] = {};
    std::uint64_t mask[2];
    if (text_end - word.data() >= 16) {
      std::memcpy(bytes, word.data(), 16);
    } else {
      std::memcpy(bytes, word.data(), word.size());
    }
    std::memcpy(mask, reinterpret_cast<const char*>(kMasks) + 16 - word.size(), sizeof mask);
    key = {bytes[0] & mask[0], (bytes[1] & mask[1]) | std::uint64_t{word.size()} << 56};
    slot = (simd::hash_of_key(key.low, key.high) >> 32) * entry_count_ >> 32;
  }
  char* const entry = static_cast<char*>(cache_.data()) + slot * entry_bytes_;
  __builtin_prefetch(entry);
  __builtin_prefetch(entry + 64);
  return {word, key, reinterpret_cast<Entry*>(entry)};
}

void Predictor::add_words() {
  std::array<const char*, kBatch + 1> sums;
  std::size_t count = 0;
  for (const auto& [word, key, entry] : lookups_) {
    if (entry->key != key || key.high == 0) {
      // The entry may be among those that wait to be added.
      add_floats_(sum_, {sums.data(), count});
      count = 0;
      entry->key = key;
      fill(*entry, word);
    }
    if (entry->row_count == kAbsent) continue;
    sums[count++] = reinterpret_cast<const char*>(entry + 1);
    row_count_ += entry->row_count;
    if (model_.max_words() > 1) hashes_.push_back(entry->hash);
  }
  add_floats_(sum_, {sums.data(), count});
  lookups_.clear();
}

void Predictor::fill(Entry& entry, std::string_view word) {
  const std::uint32_t number = model_.dictionary().find(word);
  if (number == kAbsent ? word.starts_with(kLabelPrefix) : number >= model_.dictionary().word_count()) {
    entry.row_count = kAbsent;
    return;
  }
  const std::span sum(reinterpret_cast<float*>(&entry + 1), model_.dimension());
  std::ranges::fill(sum, 0);
  std::size_t count = 0;
  if (number != kAbsent) {
    std::memcpy(sum.data(), model_.input().row(number, decoded_.data()), sum.size_bytes());
    ++count;
  }
  if (model_.has_subwords() && word != kEndOfLine) {
    bracketed_.assign(1, '<').append(word).push_back('>');
    for (std::size_t start = 0; start < bracketed_.size(); ++start) {
      model_.add_subwords(bracketed_, start, ngrams_);
      if (ngrams_.size() >= kBatch) count += add_ngrams(sum);
    }
  }
  entry.row_count = static_cast<std::uint32_t>(std::min<std::size_t>(count + add_ngrams(sum), kAbsent - 1));
  entry.hash = hash_of(word);
}

void Predictor::add_word_ngrams() {
  // fastText keeps these hashes as signed numbers.
  const auto widened = [](std::uint32_t hash) {
    return static_cast<std::uint64_t>(static_cast<std::int32_t>(hash));
  };
  for (std::size_t first = 0; first < hashes_.size(); ++first) {
    std::uint64_t hash = widened(hashes_[first]);
    for (std::size_t next = first + 1; next < std::min(hashes_.size(), first + model_.max_words()); ++next) {
      hash = hash * 116049371 + widened(hashes_[next]);
      ngrams_.push_back(static_cast<std::uint32_t>(hash % model_.buckets()));
    }
    if (ngrams_.size() >= kBatch) row_count_ += add_ngrams(sum_);
  }
  row_count_ += add_ngrams(sum_);
}

std::size_t Predictor::add_ngrams(std::span<float> sum) {
  model_.dictionary().turn_into_rows(ngrams_);
  std::array<const char*, kBatch> floats;
  const std::size_t total = ngrams_.size();
  for (std::size_t first = 0; first < total; first += kBatch) {
    const std::size_t count = std::min(kBatch, total - first);
    for (std::size_t i = 0; i < count; ++i)
      floats[i] = model_.input().row(ngrams_[first + i], &decoded_[i * sum.size()]);
    add_floats_(sum, {floats.data(), count});
  }
  ngrams_.clear();
  return total;
}

std::size_t top_label(std::span<const float> scores) {
  // Of equals, the last.
  return static_cast<std::size_t>(scores.rend() - std::max_element(scores.rbegin(), scores.rend())) - 1;
}

}  // namespace tokenmill::fasttext
