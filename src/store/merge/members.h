#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "store/remote/locations.h"
#include "store/row_source.h"

namespace tokenmill {

/// An input of a merge or another operation.
struct Member {
  /// A path or a URL.
  std::string location;
  Manifest manifest;
  std::uint64_t rows = 0;
  /// Null for a dataset that is opened only while its rows are copied, since there may be thousands.
  std::shared_ptr<const RowSource> opened{};

  static Member of(std::shared_ptr<const RowSource> rows);

  /// Visits the bytes of a file, if the manifest lists it. Throws DatasetError if they fail their checksum.
  void read_file(const std::string& name, const Checksums& listed,
                 FunctionRef<void(std::string_view)> visit) const;

  /// Null unless it is a shard.
  const Json& shard() const { return manifest.build["shard"]; }
};

/// The names of the folders directly inside that have a manifest, in order.
std::vector<std::string> dataset_names(const FileSizes& sizes);

/// A folder that is no dataset stands for the datasets in it. Puts shards in order. Throws DatasetError if a
/// dataset is unlike the first in tokenizer, columns or added ids; or if they are shards, and not those of
/// one build, once each.
std::vector<Member> read_members(std::span<const std::string> locations);

}  // namespace tokenmill
