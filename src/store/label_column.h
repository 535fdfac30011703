#pragma once

#include <cstdint>
#include <string_view>

namespace tokenmill {

/// The name of per-token labels, or its end, as in "chosen_labels".
inline constexpr std::string_view kLabels = "labels";
/// The label of a token that is not trained.
inline constexpr std::int32_t kIgnoreIndex = -100;
/// The count of rows whose class was given as -1, while the classes had no names.
inline constexpr std::string_view kMinusOneLabels = "minus_one_labels";

}  // namespace tokenmill
