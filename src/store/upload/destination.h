#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "store/remote/url.h"

namespace tokenmill {

/// The folder in a remote output that a dataset is sent to, and read back from, before it is split.
inline constexpr std::string_view kUnsplitUpload = ".tokenmill-whole";

/// Where a dataset that is being written will lie: a remote output, or a folder in it.
struct Destination {
  /// A URL, which may hold credentials.
  std::string output;
  std::string folder{};

  /// The path of one of the dataset's files below the output.
  std::string name_of(std::string_view file) const {
    return (std::filesystem::path(folder) / file).lexically_normal();
  }
  std::string url_of(std::string_view file) const { return location_in(output, name_of(file)); }
  Destination inner(std::string_view name) const { return {output, name_of(name)}; }
};

}  // namespace tokenmill
