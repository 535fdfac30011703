#include "store/merge/in_place.h"

#include <algorithm>

#include "base/hash.h"
#include "base/printable.h"
#include "store/merge/provenance_merger.h"
#include "store/merge/shard_steps.h"
#include "store/remote/mirror.h"
#include "store/remote/remote_store.h"
#include "store/staging.h"
#include "store/upload/upload.h"
#include "store/upload/upload_mark.h"
#include "tokenmill/error.h"

namespace tokenmill {
namespace {

namespace fs = std::filesystem;

/// The few files that a dataset in parts has of its own.
class TopFiles {
 public:
  TopFiles(const std::string& folder, const FileSizes& present)
      : folder_(folder), present_(present), earlier_(manifest_at(folder)) {}

  void add(const std::string& name, std::string content) {
    const std::string location = location_in(folder_, name);
    // Files that no manifest lists are the user's, unless a broken merge has left just these.
    if (!earlier_ && present_.contains(name) && read_location(location) != content) {
      throw DatasetError(printable(shown_location(location)) + " would be overwritten",
                         "Move it away, or merge with -o.");
    }
    files_.emplace_back(name, std::move(content));
  }

  /// In the order in which they were added, and then the manifest.
  void write(const Manifest& manifest) {
    if (is_url(folder_)) return upload(manifest);
    add(std::string(kManifestFile), manifest.dump());
    const Staging staging(resolve_output(folder_), {});
    staging.take_turn([&] { write_into(folder_); });
    if (!earlier_) return;
    // Files of an earlier tokenizer would be loaded together with the new ones.
    for (const auto& [name, checksum] : earlier_->all_files()) {
      if (fs::path(name).parent_path() != kTokenizerFolder || !present_.contains(name) ||
          std::ranges::count(files_, name, &NamedText::first) != 0)
        continue;
      fs::remove(location_in(folder_, name));
    }
  }

 private:
  using NamedText = std::pair<std::string, std::string>;

  void write_into(const fs::path& folder) const {
    for (const auto& [name, content] : files_) {
      fs::create_directories((folder / name).parent_path());
      replace_file(folder / name, content);
    }
  }

  void upload(const Manifest& manifest) const {
    const Staging staging(mirror_of(location_in(folder_, kManifestFile)), {});
    write_into(staging.folder());
    Checksums files;
    for (const auto& [name, content] : files_) files[name] = {content.size(), hash128(content)};
    upload_additions(staging.folder(), files, {folder_}, manifest, [] {});
  }

  const std::string& folder_;
  const FileSizes& present_;
  std::optional<Manifest> earlier_;
  std::vector<NamedText> files_;
};

/// The last shard of a run removes its own. These are of runs that were given up, or of a repeated shard.
void remove_work_folders(const std::string& folder, const FileSizes& present) {
  if (is_url(folder)) {
    for (const auto& [path, bytes] : present) {
      if (is_work_folder(path)) RemoteStore::serving(folder).remove(location_in(folder, path));
    }
    return;
  }
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    if (is_work_folder(entry.path().filename().native())) fs::remove_all(entry);
  }
}

}  // namespace

void check_can_hold_parts(const std::string& folder) {
  const std::optional<Manifest> manifest = manifest_at(folder);
  if (!manifest || std::ranges::none_of(manifest->parts, is_own_folder, &Part::folder)) return;
  throw DatasetError(
      printable(shown_location(folder)) + " is a dataset with rows of its own, and cannot hold parts",
      "Choose another folder.");
}

Manifest merge_in_place(const std::string& folder) {
  check_can_hold_parts(folder);
  const FileSizes present = sizes_below(folder);
  TopFiles top(folder, present);
  std::vector<DatasetName> locations;
  std::map<std::string, std::string> names;
  for (const std::string& name : dataset_names(present)) {
    locations.emplace_back(location_in(folder, name));
    names[location_in(folder, name)] = name;
  }
  if (names.empty()) throw DatasetError(printable(shown_location(folder)) + " has no datasets in it");
  const std::vector<Member> members = read_members(locations);
  const Member& first = members[0];
  if (!first.pending_validation().is_null())
    throw DatasetError("a validation share cannot be split off in place", "Merge with -o.");

  std::string dropped;
  ProvenanceMerger provenance([&](std::string_view lines) { dropped += lines; });
  std::vector<Part> parts;
  for (const Member& member : members) {
    const std::string& name = names.at(member.location);
    if (const auto missing = first_missing(member.manifest, present, name))
      throw DatasetError(
          printable(shown_location(location_in(folder, *missing))) + " is missing or has another size",
          "Build that dataset again.");
    const std::vector<ProvenanceMerger::Shift> shifts = provenance.add(member);
    for (std::size_t i = 0; i < member.manifest.parts.size(); ++i) {
      Part& part = parts.emplace_back(member.manifest.parts[i]);
      part.folder = part.folder == "." ? name : name + "/" + part.folder;
      part.lines_before = shifts[i].lines;
    }
  }
  Manifest manifest = provenance.finish(members);
  describe_merge(members, provenance.sources(), manifest);
  manifest.parts = std::move(parts);
  if (first.is_operation_shard()) manifest.build.set(kSameSources, true);
  for (const Member& member : members)
    manifest.numbered = std::max(manifest.numbered, member.manifest.numbered);
  manifest.files[std::string(kDroppedFile)] = {dropped.size(), hash128(dropped)};

  const Checksums listed = first.manifest.all_files();
  for (const auto& [name, checksum] : manifest.tokenizer ? manifest.tokenizer->files : Checksums{}) {
    top.add(fs::path(kTokenizerFolder) / name,
            read_listed(first.location, fs::path(first.manifest.tokenizer->folder) / name, listed));
  }
  top.add(std::string(kDroppedFile), std::move(dropped));
  top.write(manifest);
  if (first.is_operation_shard()) remove_work_folders(folder, present);
  return manifest;
}

}  // namespace tokenmill
