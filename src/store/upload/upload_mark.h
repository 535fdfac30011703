#pragma once
// The file by which the uploads to an output, and its readers, know of each other. docs/format.md has the
// steps.

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "store/manifest.h"

namespace tokenmill {

inline constexpr std::string_view kUploadMarkFile = ".tokenmill-upload";
/// Starts the name of a folder that holds an old dataset's files while new ones take their names.
inline constexpr std::string_view kAsidePrefix = ".tokenmill-old-";

/// The texts of manifests, by their paths below an output.
using ManifestTexts = std::map<std::string, std::string>;

struct UploadMark {
  /// The files that uploads have begun or have made needless. Those that no manifest lists may be removed.
  std::set<std::string> files;
  /// The new manifests, once all their files are in place. From then on the upload counts as done.
  ManifestTexts manifests;

  static std::optional<UploadMark> read(const std::string& output);
  void write(const std::string& output) const;
};

/// The text of a manifest that holds only until the output's mark has the new ones. `path` is the manifest's
/// below the output. Without a text, it says that there is no dataset until then.
std::string until_replaced(const std::optional<std::string>& text, const std::string& path);

/// The manifest that holds for a folder, given the text of the file there. Nothing if there is no dataset.
std::optional<std::string> manifest_in_force(const std::string& folder, std::optional<std::string> text);
/// The same, for a path or a URL whose file is yet to be read.
std::optional<std::string> manifest_text_at(const std::string& folder);

/// Other tools may write or extend a manifest, and then it has no checksum, or not as its last line.
bool ends_with_checksum(std::string_view manifest);

/// Where the files in a folder go when they are set aside. It follows from their checksums.
std::string aside_folder(const std::string& folder, const Checksums& files);

/// Whether a part's folder is the dataset's own, or stands in for that.
inline bool is_own_folder(std::string_view folder) {
  return folder == "." || folder.starts_with(kAsidePrefix);
}

/// The folder that holds the one at a path or URL.
std::string parent_location(const std::string& folder);

}  // namespace tokenmill
