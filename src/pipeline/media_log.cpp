#include "pipeline/media_log.h"

#include "encoders/file_log.h"
#include "store/metadata.h"
#include "store/remote/locations.h"
#include "store/replace.h"
#include "store/roles.h"
#include "tokenmill/error.h"

namespace tokenmill {
namespace {

Manifest manifest_in(const std::filesystem::path& folder) {
  return Manifest::parse(read_file(folder / kManifestFile), folder / kManifestFile);
}

/// Any record that was dropped or cut may have named one.
bool has_named_no_file(const Manifest& manifest) {
  const Json& counts = manifest.records["counts"];
  return !has_media(manifest) && manifest.records["read"] == manifest.records["kept"] &&
         !counts.contains("cut") && !counts.contains("answers_without_row");
}

/// A build that is killed before the last step leaves a dataset without a log, which is only built again.
void add_media_log(const std::filesystem::path& from, const Checksums& listed,
                   const std::filesystem::path& folder) {
  const auto log = listed.find(kMediaLog);
  if (log == listed.end()) return;
  std::filesystem::remove(folder / kMediaLog);
  link_or_copy(from / kMediaLog, folder / kMediaLog);
  Manifest manifest = manifest_in(folder);
  manifest.parts.at(0).files.insert(*log);
  replace_file(folder / kManifestFile, manifest.dump());
}

}  // namespace

void keep_media_log(AppendFile& log, const std::filesystem::path& folder) {
  Checksums listed;
  log.finish(listed);
  if (log.size() == 0 && has_named_no_file(manifest_in(folder))) return;
  log.file().sync();
  add_media_log(log.file().path().parent_path(), listed, folder);
}

void copy_media_log(const std::filesystem::path& whole, const std::filesystem::path& split) {
  add_media_log(whole, manifest_in(whole).parts.at(0).files, split);
}

bool are_media_unchanged(const std::string& location, const Manifest& manifest,
                         const std::function<void()>& poll) {
  const Checksums listed = manifest.all_files();
  if (!listed.contains(kMediaLog)) return has_named_no_file(manifest);
  FileLogCheck check(poll);
  stream_listed(files_at(location), location, std::string(kMediaLog), listed,
                [&](std::string_view block) { check.add(block); });
  return check.holds();
}

void check_media_unedited(const std::string& location, const Manifest& manifest,
                          const std::function<void()>& poll) {
  const Checksums listed = manifest.all_files();
  for (const auto& [name, checksum] : listed) {
    if (std::filesystem::path(name).filename() != kMediaLog) continue;
    FileLogCheck check(poll, FileLogCheck::Notices::edits);
    stream_listed(files_at(location), location, name, listed,
                  [&](std::string_view block) { check.add(block); });
    if (const std::optional<std::string>& file = check.changed()) {
      throw DataError(*file, 0, "the dataset has a row for this file, which has changed since",
                      "Rows cannot be taken back: build without ‹--append›.");
    }
  }
}

}  // namespace tokenmill
