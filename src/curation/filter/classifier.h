#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"
#include "base/mapped_file.h"
#include "curation/classifier/predictor.h"
#include "curation/filter/filtering.h"

namespace tokenmill::filter {

struct Classified {
  /// The one with the highest score.
  std::string_view label;
  /// The highest of the wanted labels, or of all if none is named.
  float score = 0;
  /// Empty if the text passes.
  std::string_view reason{};
  std::string cause{};
};

/// A fastText model, and what is asked of its scores. Threads may share one.
class Classifier {
 public:
  /// Throws DataError for a bad model, and std::invalid_argument for a label that it lacks.
  Classifier(const std::filesystem::path& file, const Options& options);

  /// All that the decisions depend on.
  const Json& to_json() const noexcept { return json_; }

  /// A predictor that returns, with its cache, to those that are free. It must end before the Classifier.
  std::shared_ptr<fasttext::Predictor> borrow(std::size_t cache_bytes) const;
  Classified classify(std::string_view text, fasttext::Predictor& predictor) const;

 private:
  std::string name_;
  MappedFile file_;
  fasttext::Model model_;
  std::vector<std::size_t> wanted_;
  std::optional<double> min_score_;
  std::optional<double> max_score_;
  Json json_;
  mutable std::mutex mutex_;
  mutable std::vector<std::unique_ptr<fasttext::Predictor>> free_;
};

}  // namespace tokenmill::filter
