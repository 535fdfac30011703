#pragma once
// A plain file of lines can be read ahead in blocks, on many threads. Only joining the blocks takes turns.

#include <cstdint>
#include <optional>
#include <string_view>

#include "records/fingerprint.h"
#include "records/reader.h"

namespace tokenmill {

/// Reads `size` bytes into a chunk, and gives it a span for each line end in them. Sets the chunk's block,
/// unless the file has become shorter.
void load_line_block(const ReadAt& read_at, std::uint64_t offset, std::size_t size, Chunk& chunk);

std::string_view bytes_of_block(const Chunk& chunk);

/// Makes a chunk of whole lines from its block's bytes from `offset` on, after the `carried` start of a line,
/// which is numbered `line`. Returns those bytes, or nothing if they end no line or `carried` is too long.
std::optional<std::string_view> join_line_block(std::string_view carried, std::uint64_t offset,
                                                std::uint64_t line, Chunk& chunk);

/// No line of a joined block is longer than the block and this.
inline constexpr std::size_t kMaxCarriedBytes = std::size_t{128} << 10;

}  // namespace tokenmill
