#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "curation/curation.h"
#include "curation/filter/rules.h"

namespace tokenmill::filter {

/// docs/filtering.md has their meanings.
struct Options {
  /// If there are none, and no classifier, all are used.
  std::vector<std::string> rules;
  Thresholds thresholds;

  std::optional<std::filesystem::path> classifier;
  std::vector<std::string> labels;
  std::optional<double> min_score;
  std::optional<double> max_score;

  bool keep_scores = false;
  bool score_only = false;
  std::string score_prefix;
};

/// Checks the options and loads the model. Throws std::invalid_argument, and DataError for a bad model.
curation::MakeCuration make_filtering(Options options);

}  // namespace tokenmill::filter
