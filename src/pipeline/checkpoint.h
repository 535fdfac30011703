#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "records/reader.h"
#include "store/record_counts.h"
#include "store/staging.h"

namespace tokenmill {

/// How far a build has come.
struct Checkpoint {
  /// Stands for the options, the tokenizer and the inputs' names.
  std::string key;
  /// The first input that is not all written, and the place in it unless that is its start.
  std::size_t input = 0;
  std::optional<Position> position;
  /// Of that input.
  std::uint64_t records = 0;
  std::uint64_t bytes = 0;
  RecordCounts record_counts;
  /// From DatasetWriter::save().
  Json files;

  void save(const Staging& staging) const;
  /// Nothing if there is none, or it is damaged.
  static std::optional<Checkpoint> load(const Staging& staging);
};

}  // namespace tokenmill
