#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "io/read_at.h"
#include "store/remote/locations.h"

namespace tokenmill::curation {

/// Where the tasks of a preparation leave their files: a local folder, or one that all shards share, which
/// may be a URL. A file appears whole or not at all, and the same one may be put twice. Threads may share
/// one.
class WorkFolder {
 public:
  explicit WorkFolder(std::string location) : location_(std::move(location)) {}

  const std::string& location() const noexcept { return location_; }

  /// Moves a finished local file in, durably. `name` may have folders in it.
  void put(const std::string& name, const std::filesystem::path& file) const;
  /// Throws DatasetError if there is no such file.
  ReadAt open(const std::string& name) const;
  /// The files below one of its folders, by their paths there.
  FileSizes list(const std::string& folder) const;
  void remove_all() const;

 private:
  std::string location_;
};

}  // namespace tokenmill::curation
