#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tokenmill {

/// The share of an input that one shard takes: the records that start in a range of its bytes.
struct Slice {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
  /// Where the next slice numbers its lines from 1: how many this one adds to them.
  std::uint64_t lines = 0;
  /// Of a part's first source: how many of its records were dropped.
  std::uint64_t dropped = 0;
  /// A hash of the range's stored bytes. Empty unless the input is a local file.
  std::string digest{};
};

/// One line of sources.jsonl: an input that a part was built from.
struct Source {
  std::string name;
  std::uint64_t bytes = 0;
  /// A hash of the content. Empty for what cannot be read twice, or was not read whole.
  std::string digest;
  /// The file system's word on this version of the file. Empty where it cannot be trusted.
  std::string signature;
  std::uint64_t records = 0;
  std::optional<Slice> slice{};
  /// The format and dialect that a file was read in, in words. Empty for other inputs.
  std::string format{};
};

void append_source_line(const Source& source, std::string& out);

/// Throws DatasetError.
std::vector<Source> parse_sources(std::string_view lines);

}  // namespace tokenmill
