#pragma once
// What the formats of ids end to end have in common.

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "export/job.h"

namespace tokenmill::exporting {

/// Appends a shard's ids to a file.
void write_ids(Job& job, const Shard& shard, Dtype dtype, OutputFile& file);

/// Finds where documents end in a shard's file, counted in tokens. Empty ones are left out.
class DocumentEnds {
 public:
  explicit DocumentEnds(const Shard& shard) : shard_(shard) {}

  /// Takes each chunk in turn.
  std::vector<std::uint64_t> in(const Chunk& chunk);

 private:
  const Shard& shard_;
  std::uint64_t tokens_ = 0;
  std::uint64_t last_end_ = 0;
};

/// "val" for the validation split, as nanoGPT and its heirs call it, and else the split's name.
std::string short_name(const Job& job, const Split& split);

/// A path in the output as one word of a shell.
std::string shell_quoted(const Job& job, const std::filesystem::path& inner = {});

}  // namespace tokenmill::exporting
