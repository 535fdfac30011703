#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "cli/operation_run.h"
#include "curation/curation.h"

namespace tokenmill::cli {

/// The inputs, output, shard and dry run of dedup, decontaminate and filter, and their summary.
class CurationRun {
 public:
  /// All of a command's flags, with its `own` in the middle.
  std::vector<Flag> flags(std::vector<Flag> own);
  /// Returns the exit code.
  int run(const curation::MakeCuration& make) const;

  const std::string& output() const noexcept { return output_; }

 private:
  int try_out(const curation::MakeCuration& make) const;

  std::vector<DatasetName> inputs_;
  std::string output_;
  std::optional<Shard> shard_;
  bool is_dry_ = false;
  std::optional<std::uint64_t> sample_rows_;
  OperationRun run_;
};

}  // namespace tokenmill::cli
