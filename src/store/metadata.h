#pragma once
// What is known of an open dataset without reading a column. For one that is not open, local or remote,
// manifest_at() reads the manifest alone.

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "base/function_ref.h"
#include "io/read_at.h"
#include "store/manifest.h"
#include "store/sources.h"
#include "tokenmill/dataset.h"

namespace tokenmill {

class RemoteDataset;

struct DatasetMetadata {
  /// For a URL, `path` is what may be shown, and `absolute_path` has the credentials.
  std::filesystem::path path;
  std::filesystem::path absolute_path;
  /// Null unless it is read by ranges.
  std::shared_ptr<RemoteDataset> remote;
  /// Of a remote bare pair: differs after any write.
  std::string version;
  /// The highest id plus one, if known.
  std::optional<std::uint64_t> id_limit;
  std::string manifest_text;
  /// A bare Megatron pair gets one that has its column, and no parts.
  Manifest manifest;
  std::uint64_t rows = 0;
  /// Tells a view from any other of the same dataset, which is what its path and manifest describe.
  std::string view_id;

  bool is_pair() const noexcept { return manifest_text.empty(); }
  bool is_remote() const noexcept { return remote != nullptr; }
  bool is_view() const noexcept { return !view_id.empty(); }
};

const DatasetMetadata& metadata_of(const Dataset& dataset) noexcept;
inline const Manifest& manifest_of(const Dataset& dataset) noexcept { return metadata_of(dataset).manifest; }

/// Visits the input files that the dataset was built from, part by part.
void for_each_source(const Dataset& dataset, FunctionRef<void(const Source&)> visit);

/// Opens the files that the manifest lists. The opener throws DatasetError if the dataset has been replaced.
FileOpener files_of(const Dataset& dataset);

/// The prefix of the Megatron pair that `path` names, as the prefix itself or as one of the two files.
std::optional<std::filesystem::path> find_pair(const std::filesystem::path& path);

}  // namespace tokenmill
