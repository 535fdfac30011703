#include "store/append_file.h"

namespace tokenmill {
namespace {

constexpr std::size_t kSmallWrite = std::size_t{16} << 10;
constexpr std::size_t kMostHeld = std::size_t{128} << 10;
constexpr std::uint64_t kWriteBackWindow = std::uint64_t{2} << 20;

void write_and_start_write_back(const File& file, std::string_view bytes, std::uint64_t offset) {
  file.write_at(bytes, offset);
  // Other threads may still be filling the window just passed, so the one before it is sent.
  const std::uint64_t first = offset / kWriteBackWindow;
  const std::uint64_t last = (offset + bytes.size()) / kWriteBackWindow;
  if (last == first || last < 2) return;
  const std::uint64_t from = first == 0 ? 0 : first - 1;
  file.start_write_back(from * kWriteBackWindow, (last - 1 - from) * kWriteBackWindow);
}

}  // namespace

void PendingWrites::run() {
  for (const Write& write : writes_) write_and_start_write_back(*write.file, write.bytes, write.offset);
  writes_.clear();
}

void AppendFile::append(std::string_view bytes, PendingWrites& pending) {
  if (bytes.empty()) return;
  hasher_.update(bytes);
  const bool small = bytes.size() < kSmallWrite;
  if (!small || held_.size() > kMostHeld) flush();
  if (small) {
    held_ += bytes;
  } else {
    pending.add(file_, bytes, size_);
  }
  size_ += bytes.size();
}

void AppendFile::append(std::string_view bytes) {
  PendingWrites pending;
  append(bytes, pending);
  pending.run();
}

void AppendFile::flush() {
  write_and_start_write_back(file_, held_, size_ - held_.size());
  held_.clear();
}

Checksum AppendFile::finish() {
  flush();
  file_.start_write_back();
  return {size_, hasher_.hex()};
}

}  // namespace tokenmill
