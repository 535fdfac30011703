#pragma once
// The file that ms-swift's template tests write: {"input_ids": [...], "sent": "..."}.

#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "store/row_source.h"

namespace tokenmill {

/// The key of the decoded text.
inline constexpr std::string_view kSentColumn = "sent";

/// The bytes that Python's json.dumps() gives. Empty labels and weights are left out.
std::string snapshot_text(std::span<const TokenId> ids, std::string_view sent,
                          std::span<const std::int32_t> labels, std::span<const float> weights);

/// A table of one row, with a column for each key. Throws DataError.
std::shared_ptr<const RowSource> read_snapshot(const std::filesystem::path& file);

}  // namespace tokenmill
