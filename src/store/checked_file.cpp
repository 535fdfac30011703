#include "store/checked_file.h"

#include <fmt/format.h>

#include <cstring>
#include <utility>

#include "base/printable.h"
#include "base/text.h"
#include "store/remote/fetched_file.h"
#include "tokenmill/error.h"

namespace tokenmill {

CheckedFile::CheckedFile(const File& file)
    : mapped_(file), size_(mapping().size()), name_(printable(file.path().lexically_normal().string())) {}

CheckedFile::CheckedFile(std::shared_ptr<FetchedFile> file)
    : remote_(std::move(file)), size_(remote_->size()), name_(remote_->name()) {}

void CheckedFile::check_against(const CheckedFile& checksums, std::uint64_t start) {
  const std::uint64_t blocks = blocks_in(size_);
  if (start > checksums.size() || blocks * sizeof(BlockChecksum) > checksums.size() - start)
    throw DatasetError(fmt::format("{} lacks the checksums of {}", kBlockChecksumsFile, name_),
                       kDamageRemedy);
  checksums_ = &checksums;
  if (remote_) {
    if (blocks != 0) remote_->check_against(*checksums.remote_, start);
    return;
  }
  first_checksum_ = checksums.mapping().data() + start;
  checked_ = SharedFlags(blocks);
}

const char* CheckedFile::read_remote(std::uint64_t offset, std::uint64_t size) const {
  return remote_->read_in_force(offset, size);
}

void CheckedFile::copy_remote(void* into, std::uint64_t offset, std::uint64_t size) const {
  remote_->copy_in_force({static_cast<char*>(into), size}, offset);
}

void CheckedFile::refuse_lost_file() const {
  throw DatasetError(name_ + " was replaced or cut short while it was open, or its disk failed",
                     "Open the dataset again. While other machines read one, build into another folder.");
}

void CheckedFile::check_block(std::uint64_t block) const {
  const std::uint64_t offset = block * kChecksumBlockBytes;
  const std::string_view content = mapping().substr(offset, kChecksumBlockBytes);
  BlockChecksum expected = 0;
  const char* const stored = first_checksum_ + block * sizeof(expected);
  check_present(offset, content.size());
  checksums_->check_present(stored - checksums_->mapping().data(), sizeof(expected));
  std::memcpy(&expected, stored, sizeof(expected));
  if (checksum_of_block(content) != expected)
    throw DatasetError(describe_damaged_block(name_, offset, content.size()), kDamageRemedy);
  checked_.set(block);
}

std::string describe_damaged_block(const std::string& file, std::uint64_t offset, std::uint64_t size) {
  return fmt::format("{} is damaged: bytes {} to {} do not match their checksum in {}", file,
                     with_commas(offset), with_commas(offset + size - 1), kBlockChecksumsFile);
}

std::string describe_wrong_size(const std::string& file, std::uint64_t size, std::uint64_t listed) {
  return fmt::format("{} has {}, but the manifest says {}", file, count_of(size, "byte"),
                     with_commas(listed));
}

}  // namespace tokenmill
