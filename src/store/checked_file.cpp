#include "store/checked_file.h"

#include <fmt/format.h>

#include <cstring>
#include <utility>

#include "base/printable.h"
#include "base/text.h"
#include "tokenmill/error.h"

namespace tokenmill {

static_assert(RangeCache::kBlockBytes % kChecksumBlockBytes == 0);

CheckedFile::CheckedFile(const File& file)
    : mapped_(file), name_(printable(file.path().lexically_normal().string())) {}

CheckedFile::CheckedFile(ReadAt read_at, std::uint64_t size, std::string name)
    : cache_(std::make_unique<RangeCache>(std::move(read_at), size)),
      mapped_(cache_->file()),
      name_(std::move(name)) {}

void CheckedFile::check_against(const CheckedFile& checksums, std::uint64_t start) {
  const std::uint64_t blocks = blocks_in(bytes().size());
  const std::uint64_t available = checksums.bytes().size();
  if (start > available || blocks * sizeof(BlockChecksum) > available - start)
    throw DatasetError(fmt::format("{} lacks the checksums of {}", kBlockChecksumsFile, name_),
                       kDamageRemedy);
  checksums_ = &checksums;
  first_checksum_ = checksums.bytes().data() + start;
  checked_ = SharedFlags(blocks);
}

void CheckedFile::refuse_lost_file() const {
  throw DatasetError(name_ + " was replaced or cut short while it was open, or its disk failed",
                     "Open the dataset again. While other machines read one, build into another folder.");
}

void CheckedFile::check_block(std::uint64_t block) const {
  const std::uint64_t offset = block * kChecksumBlockBytes;
  const std::string_view content = bytes().substr(offset, kChecksumBlockBytes);
  BlockChecksum expected = 0;
  const char* const stored = first_checksum_ + block * sizeof(expected);
  check_present(offset, content.size());
  checksums_->check_present(stored - checksums_->bytes().data(), sizeof(expected));
  std::memcpy(&expected, stored, sizeof(expected));
  if (checksum_of_block(content) != expected) {
    throw DatasetError(
        fmt::format("{} is damaged: bytes {} to {} do not match their checksum in {}", name_,
                    with_commas(offset), with_commas(offset + content.size() - 1), kBlockChecksumsFile),
        kDamageRemedy);
  }
  checked_.set(block);
}

}  // namespace tokenmill
