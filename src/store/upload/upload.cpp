#include "store/upload/upload.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "base/file.h"
#include "base/printable.h"
#include "base/threads.h"
#include "store/outputs.h"
#include "store/upload/leftovers.h"
#include "store/upload/rebuilt_parts.h"
#include "store/upload/sent_files.h"
#include "tokenmill/error.h"

namespace tokenmill {
namespace {

namespace fs = std::filesystem;

class Upload {
 public:
  Upload(const std::string& url, const std::function<void()>& poll) : url_(url), poll_(poll) {}

  void add_files(const fs::path& folder, const Checksums& files, const Destination& destination) {
    const SentFiles sent = SentFiles::of(folder);
    for (const auto& [name, checksum] : files) {
      const auto found = sent.files.find(name);
      files_[destination.name_of(name)] = {
          checksum, folder / name, found == sent.files.end() ? std::nullopt : std::optional(found->second)};
    }
  }

  void add_dataset(const fs::path& folder, const Destination& destination) {
    const std::string& text = mark_.manifests[destination.name_of(kManifestFile)] =
        read_file(folder / kManifestFile);
    const std::vector<std::string> splits = splits_named_in(text);
    for (const std::string& split : splits) add_dataset(folder / split, destination.inner(split));
    if (splits.empty()) add_files(folder, Manifest::parse(text, folder).all_files(), destination);
  }

  void add_manifest(const Manifest& manifest) {
    mark_.manifests[std::string(kManifestFile)] = manifest.dump();
  }

  /// `needless` are the present files that go unless a new manifest lists them.
  void publish(const FileSizes& present, std::vector<std::string> needless, const fs::path& folder) {
    if (store_.piece_bytes(url_) == 0) return commit(present, std::move(needless), folder);
    const ManifestTexts interim = plan_interim(present);
    UploadMark begun{UploadMark::read(url_).value_or(UploadMark()).files, {}};
    for (const auto& [name, file] : files_) begun.files.insert(name);
    for (const auto& [path, text] : mark_.manifests) begun.files.insert(path);
    for (const auto& [path, text] : interim) begun.files.insert(path);
    for (const Copy& copy : copies_) begun.files.insert(copy.from);
    begun.write(url_);

    parallel_for(
        copies_.size(), kMaxUploadRequests, [&](std::size_t i) { set_aside(copies_[i], present); }, poll_);
    tell_merge();
    for (const auto& [path, text] : interim) store_.write(text, location_in(url_, path));
    write_files();
    const FileSizes written = sizes_below(url_);
    check_written(written);
    poll_();

    mark_.files = std::move(begun.files);
    mark_.files.insert(needless.begin(), needless.end());
    mark_.write(url_);
    settle_upload(url_, mark_, written);
  }

  void write_files() const {
    std::vector<std::string> names;
    names.reserve(files_.size());
    for (const auto& [name, file] : files_) names.push_back(name);
    const auto write = [&](std::size_t i) {
      const NewFile& file = files_.at(names[i]);
      const std::string url = location_in(url_, names[i]);
      file.pieces ? store_.join(url, *file.pieces) : store_.put(file.path, url);
    };
    parallel_for(names.size(), kMaxUploadRequests, write, poll_);
  }

 private:
  struct NewFile {
    Checksum checksum;
    fs::path path;
    std::optional<Pieces> pieces;
  };
  struct Copy {
    std::string from;
    std::string to;
    std::uint64_t bytes;
  };

  void commit(const FileSizes& present, std::vector<std::string> needless, const fs::path& folder) const {
    std::map<std::string, fs::path> paths;
    for (const auto& [name, file] : files_) paths[name] = file.path;
    for (const auto& [path, text] : mark_.manifests)
      replace_file(paths[path] = folder / (std::string(kHiddenPrefix) + std::to_string(paths.size())), text);
    if (present.contains(kUploadMarkFile)) needless.emplace_back(kUploadMarkFile);
    std::erase_if(needless, [&](const std::string& name) { return paths.contains(name); });
    poll_();
    store_.commit(url_, paths, needless);
  }

  /// The manifests that serve while the new files are written. Those of the old datasets lead to copies of
  /// the files that are overwritten. Where there are several, each also defers to the mark, so that all
  /// change at once.
  ManifestTexts plan_interim(const FileSizes& present) {
    std::map<std::string, std::optional<std::string>> old;
    for (const auto& [path, text] : mark_.manifests) old[path] = std::nullopt;
    const std::optional<std::string>& top = old[std::string(kManifestFile)] = manifest_text_at(url_);
    for (const std::string& split : splits_named_in(top.value_or("")))
      old[fs::path(split) / kManifestFile] = manifest_text_at(location_in(url_, split));
    ManifestTexts interim;
    for (const auto& [path, text] : old) {
      const auto moved = text ? moved_aside(*text, {url_, fs::path(path).parent_path()}, present) : text;
      if (old.size() == 1 && moved == text) continue;
      interim[path] = old.size() == 1 && moved ? *moved : until_replaced(moved, path);
    }
    return interim;
  }

  /// Nothing for a dataset that is damaged already.
  std::optional<std::string> moved_aside(const std::string& text, const Destination& place,
                                         const FileSizes& present) {
    if (!matches_checksum(text) && text.find("\n  \"xxh128\": \"") != text.npos) return std::nullopt;
    if (Json::parse(text).contains("splits")) return text;
    Manifest manifest = Manifest::parse(text, shown_location(place.url_of(kManifestFile)));
    std::vector<Copy> copies;
    // Returns the folder that the files are to be read from.
    const auto move = [&](const std::string& folder, const std::string& beside, const Checksums& files) {
      const Destination from = place.inner(folder);
      const auto is_overwritten = [&](const auto& file) {
        const auto found = files_.find(from.name_of(file.first));
        return found != files_.end() && found->second.checksum.xxh128 != file.second.xxh128;
      };
      if (std::ranges::none_of(files, is_overwritten)) return folder;
      std::string aside = aside_folder(beside, files);
      for (const auto& [name, file] : files)
        copies.push_back({from.name_of(name), place.inner(aside).name_of(name), file.bytes});
      return aside;
    };
    for (Part& part : manifest.parts) part.folder = move(part.folder, part.folder, part.files);
    if (auto& tokenizer = manifest.tokenizer)
      tokenizer->folder = move(tokenizer->folder, ".", tokenizer->files);
    const Destination top{"", move(".", ".", manifest.files)};
    for (const auto& [name, file] : std::exchange(manifest.files, {}))
      manifest.files[top.name_of(name)] = file;
    if (copies.empty()) return text;
    if (!std::ranges::all_of(copies,
                             [&](const Copy& copy) { return has_size(present, copy.from, copy.bytes); }))
      return std::nullopt;
    copies_.insert(copies_.end(), copies.begin(), copies.end());
    return manifest.dump();
  }

  static bool has_size(const FileSizes& sizes, const std::string& name, std::uint64_t bytes) {
    const auto found = sizes.find(name);
    return found != sizes.end() && found->second == bytes;
  }

  void set_aside(const Copy& copy, const FileSizes& present) const {
    if (!has_size(present, copy.to, copy.bytes))
      store_.copy(location_in(url_, copy.from), location_in(url_, copy.to), copy.bytes);
  }

  void tell_merge() const {
    if (copies_.empty()) return;
    const std::set<std::string> kept = files_kept_for_merge(url_);
    if (std::ranges::any_of(copies_, [&](const Copy& copy) { return kept.contains(copy.to); }))
      store_.write("{}", location_in(parent_location(url_), kRebuiltFlagFile));
  }

  void check_written(const FileSizes& written) const {
    for (const auto& [name, file] : files_) {
      if (has_size(written, name, file.checksum.bytes)) continue;
      throw DatasetError(printable(shown_location(location_in(url_, name))) + " is not as it was uploaded",
                         "Run the command again once no other one writes there.");
    }
  }

  UploadStore& store_ = *UploadStore::installed;
  const std::string& url_;
  const std::function<void()>& poll_;
  /// By their paths below the output.
  std::map<std::string, NewFile> files_;
  std::vector<Copy> copies_;
  UploadMark mark_;
};

}  // namespace

void upload_dataset(const fs::path& folder, const std::string& url, const std::function<void()>& poll) {
  finish_upload(url);
  Upload upload(url, poll);
  upload.add_dataset(folder, {url});
  const FileSizes present = sizes_below(url);
  upload.publish(present, replaceable_files(url, present), folder);
}

void upload_additions(const fs::path& folder, const Checksums& files, const Destination& destination,
                      const Manifest& manifest, const std::function<void()>& poll) {
  const std::string& url = destination.output;
  finish_upload(url);
  Upload upload(url, poll);
  upload.add_files(folder, files, destination);
  upload.add_manifest(manifest);
  const FileSizes present = sizes_below(url);
  // The files of an earlier tokenizer, and what rebuilt shards have kept for an earlier merge.
  const Checksums earlier = manifest_at(url).value_or(Manifest()).all_files();
  const Checksums listed = manifest.all_files();
  std::vector<std::string> needless;
  for (const auto& [name, bytes] : present) {
    const fs::path inner = fs::path(name).parent_path();
    const bool is_old = inner == kTokenizerFolder ? earlier.contains(name)
                                                  : inner.filename().native().starts_with(kAsidePrefix);
    if ((is_old || name == kRebuiltFlagFile) && !listed.contains(name)) needless.push_back(name);
  }
  upload.publish(present, std::move(needless), folder);
}

std::string upload_interim(const fs::path& folder, const Destination& destination,
                           const std::function<void()>& poll) {
  std::string location = location_in(destination.output, destination.folder);
  const std::string text = read_file(folder / kManifestFile);
  if (manifest_text_at(location) == text) return location;
  UploadStore::installed->remove(destination.url_of(kManifestFile));
  Upload upload(destination.output, poll);
  upload.add_dataset(folder, destination);
  upload.write_files();
  UploadStore::installed->write(text, destination.url_of(kManifestFile));
  return location;
}

}  // namespace tokenmill
