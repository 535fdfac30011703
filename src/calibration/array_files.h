#pragma once

#include <cstdint>
#include <filesystem>
#include <span>

#include "tokenmill/tokenizer.h"

namespace tokenmill::calibration {

enum class ArrayFormat : std::uint8_t { npy, safetensors };

/// Writes the ids as an int64 matrix, at `stem` plus the format's ending. In a
/// safetensors file it is called input_ids.
void write_array(std::span<const TokenId> ids, std::uint64_t rows, ArrayFormat format,
                 std::filesystem::path stem);

}  // namespace tokenmill::calibration
