#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace tokenmill {

/// One line of sources.jsonl: an input that a part was built from.
struct Source {
  std::string name;
  std::uint64_t bytes = 0;
  /// A hash of the content. Empty for what cannot be read twice.
  std::string digest;
  /// The file system's word on this version of the file. Empty where it cannot be trusted.
  std::string stamp;
  std::uint64_t records = 0;
};

void append_source_line(const Source& source, std::string& out);

/// Throws DatasetError.
std::vector<Source> parse_sources(std::string_view lines);

}  // namespace tokenmill
