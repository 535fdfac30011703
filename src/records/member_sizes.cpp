#include "records/member_sizes.h"

#include <zstd.h>

#include <algorithm>
#include <array>

#include "base/little_endian.h"

namespace tokenmill {
namespace {

/// The layout is that of RFC 8878, section 3.1.
std::optional<MemberSize> size_of_frame(const ReadAt& read_at, std::uint64_t offset, std::string_view head,
                                        std::uint64_t limit) {
  const std::uint64_t magic = little_endian(head.substr(0, 4));
  if ((magic & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START)
    return MemberSize{8 + little_endian(head.substr(4, 4)), 0};
  const std::uint64_t stated = ZSTD_getFrameContentSize(head.data(), head.size());
  if (magic != ZSTD_MAGICNUMBER || (stated > limit && stated != ZSTD_CONTENTSIZE_UNKNOWN))
    return std::nullopt;

  const auto flags = static_cast<unsigned char>(head[4]);
  const unsigned lacks_window = flags >> 5 & 1;
  MemberSize size{6 - lacks_window + std::array{0U, 1U, 2U, 4U}[flags & 3] +
                  std::array{lacks_window, 2U, 4U, 8U}[flags >> 6]};
  for (bool is_last = false; !is_last;) {
    char bytes[3];
    if (read_at(bytes, offset + size.packed) != sizeof bytes) return std::nullopt;
    const std::uint64_t header = little_endian({bytes, sizeof bytes});
    const bool repeats_one_byte = (header >> 1 & 3) == 1;
    is_last = (header & 1) != 0;
    size.packed += sizeof bytes + (repeats_one_byte ? 1 : header >> 3);
    size.most_text += ZSTD_BLOCKSIZE_MAX;
    if (size.most_text > 2 * limit) return std::nullopt;
  }
  const std::uint64_t checksum = flags & 4;
  return MemberSize{size.packed + checksum, std::min(size.most_text, stated)};
}

}  // namespace

bool is_bgzip_block_with_data(std::string_view head) {
  using namespace std::string_view_literals;
  return head.size() >= kBgzipHeaderBytes && head.starts_with("\x1F\x8B\x08\x04") &&
         head.substr(12, 4) == "BC\2\0"sv && head.substr(16, 2) != "\x1B\0"sv;
}

std::optional<MemberSize> size_of_member(const ReadAt& read_at, std::uint64_t offset, Compression compression,
                                         std::uint64_t limit) {
  char bytes[kBgzipHeaderBytes];
  if (read_at(bytes, offset) != sizeof bytes) return std::nullopt;
  const std::string_view head(bytes, sizeof bytes);
  std::optional<MemberSize> size;
  if (compression == Compression::zstd) size = size_of_frame(read_at, offset, head, limit);
  if (compression == Compression::gzip && is_bgzip_block_with_data(head))
    size = {little_endian(head.substr(16, 2)) + 1, 1 << 16};
  return size && std::max(size->packed, size->most_text) <= limit ? size : std::nullopt;
}

}  // namespace tokenmill
