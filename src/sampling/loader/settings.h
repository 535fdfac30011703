#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "base/json.h"
#include "tokenmill/loader.h"

namespace tokenmill {

/// What is decided for each dataset of a mix on its own.
struct DatasetSettings {
  /// Unset where a row above `length` is refused.
  std::optional<Overflow> overflow;
  /// The overflow is a default of state version 1, which the dataset keeps because its place depends on it.
  bool inherits_overflow = false;
  bool keep_ends = false;
  /// A split row's last part gets two tokens in place of one, which alone could train nothing.
  bool avoids_lone_token = false;
  /// Sets its shuffles apart from the other datasets'. It stays with the dataset when the mix changes.
  std::uint64_t shuffle_key = 0;

  bool operator==(const DatasetSettings&) const = default;
};

/// The options, with `layout`, `batch_size`, `padding`, `pad_id`, `drop_last`, `weight_by` and `training`
/// filled in. For `overflow` and `keep_ends`, see `datasets`.
struct LoaderSettings : LoaderOptions {
  std::vector<DatasetSettings> datasets;
  /// A run keeps the defaults and the order of the state version that it began with.
  int version = 0;
  /// The epoch in which this mix took over from another.
  std::optional<std::uint64_t> first_epoch;
  /// How many row spans a dataset may keep planned, beyond its last few chunks.
  std::uint64_t max_planned_spans = 0;

  /// Whether a sample holds several rows.
  bool groups_rows() const noexcept { return layout == BatchLayout::packed || max_tokens; }
  /// Whether the rows of a sequence must not attend to each other.
  bool isolates_rows() const noexcept { return layout == BatchLayout::packed || isolate_rows; }
};

/// Goes up with any change to the order of samples, or to a default that changes batches.
inline constexpr int kStateVersion = 2;

/// Checks the options, and fills in the defaults. Throws std::invalid_argument.
LoaderSettings resolve_settings(const LoaderOptions& options, std::span<const WeightedDataset> mix,
                                int version = kStateVersion);

/// What the options say of one dataset, if anything.
std::optional<Overflow> given_overflow(const LoaderOptions& options, std::size_t source);

/// The options that decide which samples a dataset gives, and in what order, other than its overflow.
Json order_options(const LoaderSettings& settings);

std::string_view name_of(Overflow overflow);

}  // namespace tokenmill
