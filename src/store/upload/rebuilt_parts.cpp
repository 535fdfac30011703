#include "store/upload/rebuilt_parts.h"

#include <filesystem>

#include "base/threads.h"
#include "store/remote/locations.h"
#include "store/upload/upload_mark.h"
#include "tokenmill/error.h"

namespace tokenmill {

std::set<std::string> files_kept_for_merge(const std::string& url) try {
  const std::string parent = parent_location(url);
  const std::optional<Manifest> merged = is_url(parent) ? manifest_at(parent) : std::nullopt;
  std::set<std::string> names;
  if (!merged) return names;
  for (const Part& part : merged->parts) {
    const std::filesystem::path aside = aside_folder(".", part.files);
    for (const auto& [name, checksum] : part.files) names.insert(aside / name);
  }
  return names;
} catch (const Error&) {
  // The folder above need not be a dataset, or readable.
  return {};
}

void follow_rebuilt_parts(const std::string& folder, Manifest& manifest) {
  constexpr unsigned kMaxLookUps = 16;
  const FileOpener files = files_at(folder);
  parallel_for(manifest.parts.size(), kMaxLookUps, [&](std::size_t i) {
    Part& part = manifest.parts[i];
    const auto own = read_location(location_in(folder, part.folder + "/" + std::string(kManifestFile)));
    if (!own || is_as_merged(*own, part)) return;
    const std::string aside = aside_folder(part.folder, part.files);
    if (files(aside + "/" + part.files.begin()->first)) part.folder = aside;
  });
}

void follow_flagged_parts(const std::string& folder, Manifest& manifest) {
  if (!may_have_rebuilt_parts(manifest)) return;
  try {
    if (!files_at(folder)(std::string(kRebuiltFlagFile))) return;
  } catch (const Error&) {
    // Some servers refuse what they do not have. A part that has changed is still found out when it is read.
    return;
  }
  follow_rebuilt_parts(folder, manifest);
}

}  // namespace tokenmill
