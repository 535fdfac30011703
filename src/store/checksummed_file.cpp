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

void append_checksum(std::string_view block, std::string& checksums) {
  const BlockChecksum checksum = checksum_of_block(block);
  checksums += bytes_of<BlockChecksum>({&checksum, 1});
}

/// Returns the bytes after them.
std::string_view sum_whole_blocks(std::string_view bytes, std::string& checksums) {
  for (; bytes.size() >= kChecksumBlockBytes; bytes.remove_prefix(kChecksumBlockBytes))
    append_checksum(bytes.substr(0, kChecksumBlockBytes), checksums);
  return bytes;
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
  add_summed();
  if (bytes.size() < kSmallWrite) late = nullptr;
  if (late == nullptr && summed_.empty()) {
    add_blocks(bytes);
  } else {
    summed_.add(late, [bytes, offset = size()](Summed& summed) {
      summed.head = bytes.substr(0, -offset % kChecksumBlockBytes);
      summed.tail = sum_whole_blocks(bytes.substr(summed.head.size()), summed.checksums);
    });
  }
  data_.append(bytes, late);
}

void ChecksummedFile::add_summed() {
  summed_.take_made([this](const Summed& summed) {
    add_blocks(summed.head);
    unspilled_ += summed.checksums;
    add_blocks(summed.tail);
  });
}

void ChecksummedFile::add_blocks(std::string_view bytes) {
  if (!unfinished_block_.empty()) {
    const std::string_view rest = bytes.substr(0, kChecksumBlockBytes - unfinished_block_.size());
    bytes.remove_prefix(rest.size());
    if (unfinished_block_.append(rest).size() < kChecksumBlockBytes) return;
    append_checksum(unfinished_block_, unspilled_);
  }
  unfinished_block_ = sum_whole_blocks(bytes, unspilled_);
  if (unspilled_.size() >= kMaxUnspilledBytes) spill();
}

void ChecksummedFile::spill() {
  if (!spilled_) spilled_.emplace(spill_path_);
  spilled_->append(unspilled_);
  unspilled_.clear();
}

void ChecksummedFile::save(Json& saved) {
  data_.save(saved);
  add_summed();
  spill();
  spilled_->save(saved);
}

void ChecksummedFile::finish(Checksums& files, AppendFile* blocks) {
  data_.finish(files);
  add_summed();
  if (blocks == nullptr) return;
  files[path().filename()].blocks_at = blocks->size();
  if (!unfinished_block_.empty()) append_checksum(unfinished_block_, unspilled_);
  if (spilled_) {
    spilled_->flush();
    read_from(*spilled_, 0, [blocks](std::string_view bytes) { blocks->append(bytes); });
  }
  blocks->append(unspilled_);
}

}  // namespace tokenmill
