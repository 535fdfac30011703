#pragma once
// What the formats of ids end to end have in common.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "export/job.h"

namespace tokenmill::exporting {

inline constexpr std::uint64_t kGpt2Vocabulary = 50257;

/// Appends a shard's ids to a file.
void write_ids(Job& job, const Shard& shard, Dtype dtype, OutputFile& file);

/// Where the chunk's documents start in the shard's file, counted in tokens, but for the file's first. Empty
/// documents are left out.
std::vector<std::uint64_t> document_starts(const Split& split, const Chunk& chunk);

/// "val" for the validation split, as nanoGPT and its heirs call it, and else the split's name.
std::string short_name(const Job& job, const Split& split);

/// As one word of a shell.
std::string shell_quoted(std::string_view text);

}  // namespace tokenmill::exporting
