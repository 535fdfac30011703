#include "records/line_block.h"

#include <algorithm>

namespace tokenmill {
namespace {

constexpr std::size_t kBlockStart = kChunkPadding + kMaxCarriedBytes;

}  // namespace

void load_line_block(const ReadAt& read_at, std::uint64_t offset, std::size_t size, Chunk& chunk) {
  chunk.bytes.clear();
  chunk.bytes.prepare(kBlockStart + size + kChunkPadding);
  chunk.bytes.resize(kBlockStart + size);
  if (read_at({&chunk.bytes[kBlockStart], size}, offset) != size) return;
  std::fill_n(chunk.bytes.end(), kChunkPadding, '\0');
  chunk.block = offset;
  const std::string_view text = chunk.bytes.view();
  for (std::size_t at = kBlockStart, end = 0; (end = text.find('\n', at)) != text.npos; at = end + 1)
    chunk.spans.push_back({at, end - at, 0});
}

std::string_view bytes_of_block(const Chunk& chunk) { return chunk.bytes.view().substr(kBlockStart); }

std::optional<std::string_view> join_line_block(std::string_view carried, std::uint64_t offset,
                                                std::uint64_t line, Chunk& chunk) {
  if (offset < *chunk.block || carried.size() > kMaxCarriedBytes) return std::nullopt;
  const std::size_t start = kBlockStart + (offset - *chunk.block);
  Chunk::Span* const first = std::ranges::find_if(
      chunk.spans, [&](const Chunk::Span& span) { return span.begin + span.size >= start; });
  if (first == chunk.spans.end()) return std::nullopt;
  const std::size_t begin = start - carried.size();
  std::ranges::copy(carried, &chunk.bytes[begin]);
  *first = {begin, first->begin + first->size - begin, 0};
  if (first != chunk.spans.begin())
    chunk.spans.commit(std::copy(first, chunk.spans.end(), chunk.spans.begin()));
  for (Chunk::Span& span : chunk.spans) span.line = line++;
  return chunk.bytes.view().substr(start);
}

}  // namespace tokenmill
