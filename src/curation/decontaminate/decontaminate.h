#pragma once

#include <cstdint>
#include <functional>

#include "curation/curation.h"
#include "curation/decontaminate/items.h"

namespace tokenmill::curation {

struct DecontaminateOptions {
  /// In words.
  std::uint64_t ngram = 13;
  /// The share of one text of an item that a row must have as well.
  double min_overlap = 0;
};

/// Reads the evaluation set. Throws DataError and std::invalid_argument.
MakeCuration make_decontamination(const ItemInputs& against, const DecontaminateOptions& options,
                                  const std::function<void()>& poll);

}  // namespace tokenmill::curation
