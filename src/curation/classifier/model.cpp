#include "curation/classifier/model.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <string>

#include "base/scratch.h"
#include "base/utf8.h"

namespace tokenmill::fasttext {
namespace {

constexpr std::int32_t kMagic = 793712314;
constexpr std::size_t kMaxDimension = 1 << 14;
/// In words or characters. The work for each word grows with it.
constexpr std::size_t kMaxNgramLength = 64;
/// fastText adds this to every probability, before it takes the logarithm.
constexpr float kFloor = 1e-5F;

/// fastText reads it from a table of 512 steps.
float stepped_sigmoid(float x) {
  if (std::abs(x) > 8) return x < 0 ? 0 : 1;
  return 1 / (1 + std::exp(8 - std::floor((x + 8) * 32) / 32));
}

}  // namespace

Model::Model(std::string_view bytes) {
  ModelReader reader(bytes);
  read_header(reader);
  dictionary_ = Dictionary(reader, buckets_);
  const bool is_quantized = reader.flag();
  ModelReader::check(is_quantized || !dictionary_.is_pruned(), "it is pruned, but not quantized");
  input_ = Matrix(reader, is_quantized, dimension_);
  const bool has_quantized_output = reader.flag() && is_quantized;
  output_ = Matrix(reader, has_quantized_output, dimension_);
  ModelReader::check(
      input_.rows() == dictionary_.row_count() && output_.rows() == dictionary_.labels().size(),
      "a matrix does not fit the dictionary");
  ModelReader::check(reader.left() == 0, "bytes follow its end");
  if (loss_ == Loss::hierarchical) build_tree();
}

void Model::read_header(ModelReader& reader) {
  if (reader.left() < sizeof kMagic || reader.number<std::int32_t>() != kMagic)
    throw ModelError("this is not a fastText model");
  const auto version = reader.number<std::int32_t>();
  if (version != 11 && version != 12)
    throw ModelError("the model has version " + std::to_string(version) +
                     " of fastText's format, not 11 or 12");
  dimension_ = reader.count<std::int32_t>();
  reader.take(4, sizeof(std::int32_t));  // Settings of the training.
  max_words_ = reader.count<std::int32_t>();
  const std::size_t loss = reader.count<std::int32_t>();
  const std::size_t kind = reader.count<std::int32_t>();
  buckets_ = static_cast<std::uint32_t>(reader.count<std::int32_t>());
  min_characters_ = reader.count<std::int32_t>();
  max_characters_ = reader.count<std::int32_t>();
  reader.take(sizeof(std::int32_t) + sizeof(double));
  // Classifiers of that version were trained without subwords, whatever they say.
  if (version == 11) max_characters_ = 0;

  if (kind == 1 || kind == 2) throw ModelError("the model holds word vectors, and is not a classifier");
  ModelReader::check(kind == 3 && loss >= 1 && loss <= 4 && dimension_ > 0, "its header makes no sense");
  ModelReader::check(buckets_ > 0 || (max_words_ <= 1 && max_characters_ == 0),
                     "its n-grams have no buckets");
  if (dimension_ > kMaxDimension || std::max(max_words_, max_characters_) > kMaxNgramLength)
    throw ModelError("the model has over 16,384 dimensions, or n-grams of over 64 words or characters");
  loss_ = static_cast<Loss>(loss);
}

/// Huffman's tree, with fastText's ties. The labels come by falling count.
void Model::build_tree() {
  const std::size_t labels = dictionary_.labels().size();
  std::vector<double> counts(dictionary_.label_counts().begin(), dictionary_.label_counts().end());
  std::size_t leaves = labels;
  std::size_t node = labels;
  const auto take_rarest = [&] {
    return leaves > 0 && (node == counts.size() || counts[leaves - 1] < counts[node]) ? --leaves : node++;
  };
  while (tree_.size() + 1 < labels) {
    const auto [left, right] = tree_.emplace_back(std::array{take_rarest(), take_rarest()});
    counts.push_back(counts[left] + counts[right]);
  }
}

void Model::add_subwords(std::string_view bracketed, std::size_t start,
                         std::vector<std::uint32_t>& buckets) const {
  if (utf8::is_continuation(bracketed[start])) return;
  std::uint32_t hash = kHashStart;
  for (std::size_t end = start, n = 1; end < bracketed.size() && n <= max_characters_; ++n) {
    hash = hash_on(hash, bracketed[end++]);
    while (end < bracketed.size() && utf8::is_continuation(bracketed[end]))
      hash = hash_on(hash, bracketed[end++]);
    const bool is_bracket = n == 1 && (start == 0 || end == bracketed.size());
    if (n >= min_characters_ && !is_bracket) buckets.push_back(hash % buckets_);
  }
}

float Model::logit(std::size_t row, std::span<const float> mean) const {
  Scratch<float> spare;
  const char* const weights = output_.row(row, spare->prepare(dimension_));
  float sum = 0;
  for (std::size_t i = 0; i < dimension_; ++i) {
    float weight = 0;
    std::memcpy(&weight, weights + i * sizeof weight, sizeof weight);
    sum += weight * mean[i];
  }
  ModelReader::check(std::isfinite(sum), "its weights overflow");
  return sum;
}

void Model::score(std::span<const float> mean, std::vector<float>& scores) const {
  const std::size_t labels = output_.rows();
  scores.assign(labels + tree_.size(), 0);
  if (loss_ == Loss::hierarchical) {
    scores.back() = 1;
    for (std::size_t node = tree_.size(); node-- > 0;) {
      const float reached = scores[labels + node];
      // fastText does not look into such a branch either.
      if (reached < kFloor) continue;
      const float right = 1 / (1 + std::exp(-logit(node, mean)));
      scores[tree_[node][0]] = reached * (1 - right + kFloor);
      scores[tree_[node][1]] = reached * (right + kFloor);
    }
    return;
  }
  for (std::size_t label = 0; label < labels; ++label) scores[label] = logit(label, mean);
  if (loss_ != Loss::softmax) {
    for (float& score : scores) score = stepped_sigmoid(score) + kFloor;
    return;
  }
  const float most = std::ranges::max(scores);
  float total = 0;
  for (float& score : scores) total += score = std::exp(score - most);
  for (float& score : scores) score = score / total + kFloor;
}

}  // namespace tokenmill::fasttext
