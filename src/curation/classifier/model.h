#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "curation/classifier/dictionary.h"
#include "curation/classifier/matrix.h"

namespace tokenmill::fasttext {

/// A supervised fastText model, as a .bin or .ftz file holds it. Threads may share one.
class Model {
 public:
  /// Borrows the bytes. Throws ModelError unless they are a whole and sound model.
  explicit Model(std::string_view bytes);

  std::size_t dimension() const noexcept { return dimension_; }
  /// The most words in an n-gram of words.
  std::size_t max_words() const noexcept { return max_words_; }
  const Dictionary& dictionary() const noexcept { return dictionary_; }
  const Matrix& input() const noexcept { return input_; }

  std::uint32_t buckets() const noexcept { return buckets_; }
  bool has_subwords() const noexcept { return max_characters_ > 0; }
  /// Appends the buckets of those n-grams of characters of "<word>" that start at `start`.
  void add_subwords(std::string_view bracketed, std::size_t start, std::vector<std::uint32_t>& buckets) const;

  /// Gives each label's score for the mean of a text's input rows. `scores` may come back longer than the
  /// labels. Throws ModelError if the weights overflow.
  void score(std::span<const float> mean, std::vector<float>& scores) const;

 private:
  enum class Loss : std::uint8_t { hierarchical = 1, negative_sampling, softmax, one_vs_all };

  void read_header(ModelReader& reader);
  void build_tree();
  float logit(std::size_t row, std::span<const float> mean) const;

  std::size_t dimension_ = 0;
  std::size_t max_words_ = 0;
  std::size_t min_characters_ = 0;
  std::size_t max_characters_ = 0;
  std::uint32_t buckets_ = 0;
  Loss loss_ = Loss::softmax;
  Dictionary dictionary_;
  Matrix input_;
  Matrix output_;
  /// The children of each inner node of the hierarchical loss. Nodes are numbered after the labels.
  std::vector<std::array<std::size_t, 2>> tree_;
};

}  // namespace tokenmill::fasttext
