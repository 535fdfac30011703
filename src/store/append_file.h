#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "base/file.h"
#include "base/hash.h"
#include "base/hash_part.h"
#include "base/json.h"
#include "store/early_sync.h"
#include "store/late_writes.h"
#include "store/manifest.h"

namespace tokenmill {

/// Fewer bytes are not worth a system call, or another thread.
inline constexpr std::size_t kSmallWrite = std::size_t{32} << 10;

class PieceFile;
struct PieceSender;

/// A file that grows at its end, with its checksum. One thread at a time may use it.
class AppendFile {
 public:
  /// Starts afresh, or where `saved` says: an object that save() has written to.
  /// Throws DatasetError if the file has lost bytes since. With a sender, it is uploaded as it grows.
  explicit AppendFile(const std::filesystem::path& path, const Json& saved = {},
                      PieceSender* sender = nullptr);
  AppendFile(const AppendFile&) = delete;
  AppendFile& operator=(const AppendFile&) = delete;
  ~AppendFile();

  /// With `late`, the work on many bytes is left there. The caller does it before the file is flushed.
  void append(std::string_view bytes, LateWrites* late = nullptr);

  /// Writes what is still held here, and starts the write-back of the whole file.
  void flush();
  /// Makes the bytes so far durable, and notes in `saved` how to go on after them.
  void save(Json& saved);
  /// Flushes, and lists the file in `files`.
  void finish(Checksums& files);

  std::uint64_t size() const noexcept { return size_; }
  const std::filesystem::path& path() const noexcept { return path_; }
  /// Of bytes that have been flushed. If it is uploaded, only those after its last whole block can be read.
  void read_at(std::span<char> into, std::uint64_t offset) const;
  /// If it is uploaded, its last piece.
  const File& file() const noexcept;

 private:
  void hash(std::string_view bytes, LateWrites* late);
  void write(std::string_view bytes, LateWrites* late = nullptr);

  std::filesystem::path path_;
  /// One of the two is open.
  File file_;
  std::unique_ptr<PieceFile> pieces_;
  EarlySync early_sync_{file_};
  Hasher hasher_;
  LateResults<HashPart> unhashed_;
  std::uint64_t size_ = 0;
  std::uint64_t written_ = 0;
  /// The file's last bytes, not yet written: many small inputs should not cost a system call each.
  std::string held_;
};

}  // namespace tokenmill
