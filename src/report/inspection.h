#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/json.h"
#include "report/warnings.h"
#include "store/record_counts.h"

namespace tokenmill {

/// A label, and text that is safe for a terminal.
using Fact = std::pair<std::string, std::string>;

/// All that is reported about a dataset.
struct Inspection {
  Inspection(InspectedColumn of, const ScanOptions& options);

  /// Of decoded text. Special tokens count as tokens without bytes. Nothing without a tokenizer.
  std::optional<double> bytes_per_token() const;
  std::uint64_t trained_tokens() const {
    return inspected.labels ? statistics.trained_tokens : statistics.tokens;
  }
  std::uint64_t truncated_records() const;
  /// The ids that occur, the most frequent first.
  std::vector<TokenId> ids_by_frequency() const;

  /// How the dataset was built.
  std::vector<Fact> provenance() const;
  /// What it holds.
  std::vector<Fact> contents() const;

  InspectedColumn inspected;
  Statistics statistics;
  std::vector<Warning> warnings;
  /// Nothing where the dataset has none, as a foreign pair.
  std::optional<RecordCounts> record_counts;
};

Json to_json(const Inspection& inspection);
std::string to_text(const Inspection& inspection);

}  // namespace tokenmill
