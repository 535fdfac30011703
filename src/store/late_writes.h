#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "base/file.h"

namespace tokenmill {

/// Bytes that have their place in a file and in its checksum, and that any thread may write there later.
struct LateWrite {
  const File* file;
  std::string_view bytes;
  std::uint64_t offset;
  /// The part of the file that is then due to start for the disk.
  std::uint64_t back_offset = 0;
  std::uint64_t back_size = 0;

  void run() const {
    file->write_at(bytes, offset);
    if (back_size != 0) file->start_write_back(back_offset, back_size);
  }
};

using LateWrites = std::vector<LateWrite>;

}  // namespace tokenmill
