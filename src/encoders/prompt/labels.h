#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "encoders/prompt/example.h"

namespace tokenmill {

/// For rows without a label, as in the hub's test splits.
inline constexpr int kUnlabelled = -1;

bool is_unlabelled(const Value& value);

/// The position of a class's name, or else the number or truth value itself. Throws BadRecord.
std::int64_t class_of(const Value& value, const std::vector<std::string>& classes);

/// A regression task's label. Throws BadRecord.
float score_of(const Value& value);

}  // namespace tokenmill
