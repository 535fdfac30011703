#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>

#include "base/buffer.h"
#include "base/function_ref.h"
#include "base/mapped_file.h"

namespace tokenmill {

/// Megatron's indices are counted in 32 bits here.
inline constexpr std::uint64_t kMaxIndexEntries = 0xfffffffd;

/// The numbers of an index: made in memory, or mapped from a cache so that a machine's ranks share them.
class CachedIndex {
 public:
  /// Without a folder there is no cache. `key` gives all that the numbers depend on. A file that is missing
  /// or of another size is made, by one process while the others wait.
  CachedIndex(const std::filesystem::path& folder, FunctionRef<std::string()> key, std::uint64_t size,
              FunctionRef<void(std::span<std::uint32_t>)> fill);

  std::span<const std::uint32_t> numbers() const noexcept { return numbers_; }

  /// Throws DatasetError. For a reader that finds a number which cannot be right.
  [[noreturn]] void refuse() const;

 private:
  bool map(std::uint64_t size);

  std::filesystem::path path_;
  Buffer<std::uint32_t> made_;
  MappedFile mapped_;
  std::span<const std::uint32_t> numbers_;
};

}  // namespace tokenmill
