#include "store/checked_file.h"

#include <fmt/format.h>

#include <cstring>

#include "base/printable.h"
#include "base/text.h"
#include "tokenmill/error.h"

namespace tokenmill {

void refuse_lost_file(const std::string& name) {
  throw DatasetError(name + " was replaced or cut short while it was open, or its disk failed",
                     "Open the dataset again. While other machines read one, build into another folder.");
}

CheckedFile::CheckedFile(const File& file, const char* checksums)
    : mapped_(file), name_(printable(file.path().lexically_normal().string())), checksums_(checksums) {
  if (checksums != nullptr) checked_ = SharedFlags(blocks_in(bytes().size()));
}

void CheckedFile::check_block(std::uint64_t block) const {
  const std::uint64_t offset = block * kChecksumBlockBytes;
  const std::string_view content = bytes().substr(offset, kChecksumBlockBytes);
  BlockChecksum expected = 0;
  const std::string_view stored(checksums_ + block * sizeof(expected), sizeof(expected));
  if (!MappedFile::is_readable(stored) || !MappedFile::is_readable(content)) refuse_lost_file(name_);
  std::memcpy(&expected, stored.data(), sizeof(expected));
  if (checksum_of_block(content) != expected) {
    throw DatasetError(
        fmt::format("{} is damaged: bytes {} to {} do not match their checksum in {}", name_,
                    with_commas(offset), with_commas(offset + content.size() - 1), kBlockChecksumsFile),
        kDamageRemedy);
  }
  checked_.set(block);
}

}  // namespace tokenmill
