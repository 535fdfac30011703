#pragma once

#include <filesystem>
#include <functional>
#include <span>

#include "tokenmill/dataset.h"

namespace tokenmill {

/// Joins datasets, or pairs, into one whose columns have the bytes that one build of all inputs would give.
/// Throws DatasetError if one is damaged, or unlike the first in tokenizer, columns or added ids.
/// `poll` may throw to stop the work.
Dataset merge(std::span<const std::filesystem::path> inputs, const std::filesystem::path& output,
              const std::function<void()>& poll);

}  // namespace tokenmill
