#pragma once

#include <cstdint>
#include <optional>

#include "base/file.h"

namespace tokenmill::parquet {

// The numbers are the format's own.
enum Encoding : std::uint8_t {
  kPlain = 0,
  kPlainDictionary = 2,
  kRle = 3,
  kBitPacked = 4,
  kRleDictionary = 8
};

struct PageHeader {
  enum Type : std::uint8_t { kData = 0, kIndex = 1, kDictionary = 2, kDataV2 = 3 };

  /// Reads the header at `offset`. Throws BadRecord unless it and its page lie before `end`.
  PageHeader(const File& file, std::uint64_t offset, std::uint64_t end);

  /// Where the page's bytes start in the file.
  std::uint64_t body = 0;
  std::uint32_t type = 0;
  std::uint32_t stored_bytes = 0;
  std::uint32_t plain_bytes = 0;
  std::optional<std::uint32_t> checksum;
  /// Nulls included.
  std::uint32_t values = 0;
  std::uint32_t encoding = 0;
  /// Of the definition levels, which tell the nulls.
  std::uint32_t level_encoding = kRle;

  /// In version 2 the levels come first, and are never compressed.
  std::uint32_t repetition_bytes = 0;
  std::uint32_t definition_bytes = 0;
  bool is_compressed = true;
};

}  // namespace tokenmill::parquet
