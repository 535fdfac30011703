#pragma once

#include <cstdint>
#include <functional>

#include "records/input.h"

namespace tokenmill {

/// `whole` times `part` over `of`, rounded down, without overflow.
inline std::uint64_t in_proportion(std::uint64_t whole, std::uint64_t part, std::uint64_t of) {
  return static_cast<std::uint64_t>(static_cast<__uint128_t>(whole) * part / of);
}

/// The inputs of one shard: a run of them, of which the first and the last may be slices. It depends only on
/// their names and sizes, so every machine finds the same. Throws std::invalid_argument if a size is unknown.
InputList share_of(const InputList& all, std::uint32_t index, std::uint32_t count);

/// Throws the exception that is being handled. If that names a line of `slice`, the line is counted from the
/// start of the whole input.
[[noreturn]] void rethrow_with_true_line(const Input& slice, const ReadOptions& options,
                                         const std::function<void()>& poll);

}  // namespace tokenmill
