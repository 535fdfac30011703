#pragma once

#include <optional>
#include <vector>

#include "curation/curation.h"

namespace tokenmill::curation {

struct DedupOptions {
  /// At most one of these three may be given.
  bool exact = false;
  std::optional<double> threshold;
  bool lines = false;
  /// Their rows count as earlier than all of the inputs'. Each may have its own tokenizer.
  std::vector<DatasetName> against;
};

/// Throws std::invalid_argument for options that do not fit together. It opens no dataset yet.
MakeCuration deduplication(DedupOptions options);

}  // namespace tokenmill::curation
