#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "tokenmill/dataset.h"

namespace tokenmill::diff {

/// A cell's numbers or bytes, in a form that is equal exactly if they are. Floating-point numbers become the
/// bits of a double.
using Values = std::vector<std::int64_t>;

void read_values(const Cell& cell, bool as_reals, Values& values);

/// A stretch that stands in the place of another. Each member has one number for each side.
struct Edit {
  std::array<std::size_t, 2> at;
  std::array<std::size_t, 2> size;
};

/// The first few edits that turn one sequence into the other. They are short where the two meet again soon;
/// where they don't, one edit takes all up to the common end. The time is linear.
std::vector<Edit> find_edits(std::span<const std::int64_t> one, std::span<const std::int64_t> other);

/// The first few runs of positions at which two equally long sequences differ.
std::vector<Edit> find_runs(std::span<const std::int64_t> one, std::span<const std::int64_t> other);

/// The one edit between the common start and the common end of two UTF-8 texts, in whole characters.
Edit find_text_edit(std::span<const std::int64_t> one, std::span<const std::int64_t> other);

inline bool continues_character(std::int64_t byte) { return (byte & 0xC0) == 0x80; }

}  // namespace tokenmill::diff
