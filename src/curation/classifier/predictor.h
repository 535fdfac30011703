#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/pages.h"
#include "curation/classifier/model.h"
#include "simd/float_rows.h"

namespace tokenmill::fasttext {

/// Scores texts with a model, and caches what each word adds. It serves one thread at a time, and a text's
/// scores do not depend on those before it.
class Predictor {
 public:
  Predictor(const Model& model, std::size_t cache_bytes);

  /// Each label's score, as fastText gives it for the text with spaces for its newlines. They are valid until
  /// the next call. Throws ModelError.
  std::span<const float> predict(std::string_view text);

 private:
  /// A word of up to 15 bytes, zeros, and its size.
  struct Key {
    std::uint64_t low = 0;
    std::uint64_t high = 0;
    bool operator==(const Key&) const = default;
  };
  /// The sum of the word's rows follows it in memory.
  struct Entry {
    Key key;
    /// kAbsent for a label, which is no part of the text.
    std::uint32_t row_count;
    std::uint32_t hash;
  };
  struct Lookup {
    std::string_view word;
    Key key;
    Entry* entry;
  };

  Lookup look_up(std::string_view word, const char* text_end) const;
  void add_words();
  void fill(Entry& entry, std::string_view word);
  void add_word_ngrams();
  /// Adds the rows of `ngrams_`, clears that, and returns their count.
  std::size_t add_ngrams(std::span<float> sum);

  const Model& model_;
  simd::AddRows add_floats_ = simd::row_adder();
  std::size_t entry_bytes_;
  std::size_t entry_count_;
  /// One more entry serves the words that are too long for a key.
  Pages cache_;

  // Of the text so far.
  std::vector<float> sum_;
  std::size_t row_count_ = 0;
  std::vector<std::uint32_t> hashes_;

  std::vector<Lookup> lookups_;
  /// The buckets that wait to be added.
  std::vector<std::uint32_t> ngrams_;
  std::vector<float> decoded_;
  std::string bracketed_;
  std::vector<float> scores_;
};

/// The label that fastText puts first.
std::size_t top_label(std::span<const float> scores);

}  // namespace tokenmill::fasttext
