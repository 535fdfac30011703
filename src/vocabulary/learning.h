#pragma once

#include <cstdint>
#include <functional>
#include <span>

#include "vocabulary/recipe.h"
#include "vocabulary/word_list.h"

namespace tokenmill::vocabulary {

struct Learned {
  /// Smaller than the recipe asks if no pair is left, and larger if the characters alone are too many.
  ModelSpec model;
  /// As in TrainingSummary.
  std::uint64_t unknown_characters = 0;
};

/// Adds characters and merges to the recipe's start. `progress` gets the count of entries, and may throw.
Learned learn(const Recipe& recipe, std::span<const Word> words, bool are_bytes,
              const std::function<void(std::uint64_t)>& progress);

}  // namespace tokenmill::vocabulary
