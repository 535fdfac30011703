#include "store/checksummed_file.h"

#include <algorithm>

#include "base/buffer.h"
#include "base/function_ref.h"
#include "store/block_checksums.h"

namespace tokenmill {
namespace {

constexpr std::size_t kMaxUnspilledBytes = std::size_t{64} << 10;

void read_from(const AppendFile& file, std::uint64_t offset, FunctionRef<void(std::string_view)> visit) {
  constexpr std::uint64_t kReadBytes = std::uint64_t{256} << 10;
  Buffer<char> bytes;
  for (; offset < file.size(); offset += bytes.size()) {
    bytes.resize(std::min(kReadBytes, file.size() - offset));
    file.read_at({bytes.data(), bytes.size()}, offset);
    visit(bytes.view());
  }
}

}  // namespace

ChecksummedFile::ChecksummedFile(const std::filesystem::path& path, const std::filesystem::path& scratch,
                                 const Json& saved, PieceSender* sender)
    : data_(path, saved, sender), spill_path_(scratch / (path.filename().string() + ".checksums")) {
  if (saved.contains(spill_path_.filename().string())) spilled_.emplace(spill_path_, saved);
  const std::uint64_t blocks = spilled_ ? spilled_->size() / sizeof(BlockChecksum) : 0;
  read_from(data_, blocks * kChecksumBlockBytes, [this](std::string_view bytes) { add_blocks(bytes); });
}

void ChecksummedFile::append(std::string_view bytes, LateWrites* late) {
  add_blocks(bytes);
  data_.append(bytes, late);
}

void ChecksummedFile::add_blocks(std::string_view bytes) {
  if (!unfinished_block_.empty()) {
    const std::string_view rest = bytes.substr(0, kChecksumBlockBytes - unfinished_block_.size());
    bytes.remove_prefix(rest.size());
    if (unfinished_block_.append(rest).size() < kChecksumBlockBytes) return;
    add_checksum(unfinished_block_);
  }
  for (; bytes.size() >= kChecksumBlockBytes; bytes.remove_prefix(kChecksumBlockBytes))
    add_checksum(bytes.substr(0, kChecksumBlockBytes));
  unfinished_block_ = bytes;
}

void ChecksummedFile::add_checksum(std::string_view block) {
  const BlockChecksum checksum = checksum_of_block(block);
  unspilled_ += bytes_of<BlockChecksum>({&checksum, 1});
  if (unspilled_.size() >= kMaxUnspilledBytes) spill();
}

void ChecksummedFile::spill() {
  if (!spilled_) spilled_.emplace(spill_path_);
  spilled_->append(unspilled_);
  unspilled_.clear();
}

void ChecksummedFile::save(Json& saved) {
  data_.save(saved);
  spill();
  spilled_->save(saved);
}

void ChecksummedFile::finish(Checksums& files, AppendFile* blocks) {
  data_.finish(files);
  if (blocks == nullptr) return;
  files[path().filename()].blocks_at = blocks->size();
  if (!unfinished_block_.empty()) add_checksum(unfinished_block_);
  if (spilled_) {
    spilled_->flush();
    read_from(*spilled_, 0, [blocks](std::string_view bytes) { blocks->append(bytes); });
  }
  blocks->append(unspilled_);
}

}  // namespace tokenmill
