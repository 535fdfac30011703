#pragma once
// A finished dataset whose large files are at its destination already, in pieces. A note in its folder says
// so.

#include <filesystem>
#include <map>
#include <string>

#include "store/manifest.h"
#include "store/upload/destination.h"
#include "store/upload/upload_store.h"

namespace tokenmill {

struct SentFiles {
  /// That of the Destination.
  std::string folder;
  std::map<std::string, Pieces> files;

  /// No files, if the dataset is all there.
  static SentFiles of(const std::filesystem::path& dataset);
  void save(const std::filesystem::path& dataset) const;
};

/// Such a dataset cannot be opened.
bool is_partly_sent(const std::filesystem::path& dataset);
/// Whether its other files match their checksums.
bool has_unsent_files(const std::filesystem::path& dataset, const Manifest& manifest);

/// Whether the store still has the pieces of all such datasets below a folder. It may drop them after some
/// days.
bool are_pieces_held(const std::filesystem::path& work, const std::string& output);

}  // namespace tokenmill
