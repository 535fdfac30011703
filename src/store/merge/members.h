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

  /// Its rows, which are opened unless they are open. Throws DatasetError if they have been replaced.
  std::shared_ptr<const RowSource> open() const;
  /// Null unless it is a view, whose manifest is that of the whole dataset.
  const Dataset* view() const;
  /// Null unless it is a shard.
  const Json& shard() const { return manifest.build["shard"]; }
  /// Whether it is the shard of an operation, and not of a build.
  bool is_operation_shard() const { return shard().contains("operation"); }
  /// The validation share that a build's shard leaves to the merge, or null.
  Json pending_validation() const {
    return shard().is_null() || is_operation_shard() ? Json() : manifest.build["options"]["validation"];
  }
};

/// Throws DatasetError if an operation would lose the member's pending validation share.
void refuse_pending_validation(const Member& member);

/// The names of the folders directly inside that have a manifest, in order.
std::vector<std::string> dataset_names(const FileSizes& sizes);

/// A folder that is no dataset stands for the datasets in it. Puts shards in order. Throws DatasetError if a
/// dataset is unlike the first in tokenizer, columns or added ids; or if they are shards, and not those of
/// one build, once each.
std::vector<Member> read_members(std::span<const DatasetName> datasets);

struct SplitMembers {
  /// Empty for datasets that have no splits.
  std::string split;
  std::vector<Member> members;
};

/// The same for each split, where the inputs are folders of splits. With `joins_folders`, only a manifest
/// makes a folder one of splits; otherwise any datasets in it are, except shards. Throws DatasetError if only
/// some inputs have splits.
std::vector<SplitMembers> read_splits(std::span<const DatasetName> datasets, bool joins_folders = false);

}  // namespace tokenmill
