#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

#include "store/staging.h"

namespace tokenmill {

inline constexpr std::string_view kTrainSplit = "train";
inline constexpr std::string_view kValidationSplit = "validation";

/// Turns the dataset that a build has staged into a folder of two. The validation records are those that
/// ms-swift would draw from the kept ones. Rows keep their order, and those of one record stay together.
/// Throws DatasetError if no record would be left to train on.
void split_off_validation(const Staging& staging, double share, std::uint32_t seed,
                          const std::function<void()>& poll);

}  // namespace tokenmill
