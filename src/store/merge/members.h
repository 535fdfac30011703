#pragma once

#include <span>
#include <string>
#include <vector>

#include "store/remote/locations.h"

namespace tokenmill {

/// A dataset that is to be merged. It is not held open, since there may be thousands.
struct Member {
  std::string location;
  Manifest manifest;

  /// Null unless it is a shard.
  const Json& shard() const { return manifest.build["shard"]; }
};

/// The names of the folders directly inside that have a manifest, in order.
std::vector<std::string> dataset_names(const FileSizes& sizes);

/// Puts shards in order. Throws DatasetError unless the datasets can be merged.
std::vector<Member> read_members(std::span<const std::string> locations);

}  // namespace tokenmill
