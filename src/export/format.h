#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "export/job.h"

namespace tokenmill::exporting {

struct Format {
  /// Each holds what those before it do.
  enum Holds : std::uint8_t { ids, labels, all_columns };

  std::string_view name;
  Holds holds;
  /// The default for about how large a file gets, and the most that its readers take.
  std::uint64_t shard_bytes;
  std::uint64_t max_shard_bytes;
  /// Given what the Loader would make of the options, returns what to write, or throws
  /// std::invalid_argument. Null for a format of ids end to end, which takes no layout and no length.
  Sampling (*choose_sampling)(const Job& job, const Dataset& dataset, Sampling asked);
  /// Writes all splits, and returns the lines for the trainer's configuration.
  std::string (*write)(Job& job);
};

inline constexpr std::uint64_t kMiB = std::uint64_t{1} << 20;
inline constexpr std::uint64_t kAnySize = UINT64_MAX;

/// Whether the user has given a layout or a length.
inline bool is_sampling_given(const ExportOptions& options) {
  return options.layout != BatchLayout::automatic || options.length;
}

// Each is defined in the file of its name in formats/, and listed in export.cpp.
Format datasets_format();
Format parquet_format();
Format nanogpt_format();
Format llmc_format();
Format olmo_format();
Format datatrove_format();
Format mds_format();
Format litdata_format();
Format bridge_format();

}  // namespace tokenmill::exporting
