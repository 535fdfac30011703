#pragma once

#include <cstdint>
#include <span>

#include "base/file.h"
#include "base/function_ref.h"
#include "base/mapped_file.h"
#include "base/shared_flags.h"

namespace tokenmill {

/// The blocks of a remote file that must stay readable, each at its own offset, in a mapped file of the cache
/// folder. That has no name, so it vanishes with the process. Threads may share one; it takes no lock.
class SparseCopy {
 public:
  explicit SparseCopy(std::uint64_t size);

  /// The range's bytes, of which `read` is asked for those that are missing.
  const char* keep(std::uint64_t offset, std::uint64_t size,
                   FunctionRef<void(std::span<char> into, std::uint64_t offset)> read) const;

 private:
  File file_;
  MappedFile mapped_;
  SharedFlags is_kept_;
};

}  // namespace tokenmill
