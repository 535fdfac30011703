#include "store/remote/locations.h"

#include <algorithm>
#include <memory>

#include "base/buffer.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/printable.h"
#include "store/remote/remote_store.h"
#include "store/upload/upload_mark.h"
#include "store/upload/upload_store.h"
#include "tokenmill/error.h"

namespace tokenmill {

namespace fs = std::filesystem;

namespace {

ReadAt open_location(const std::string& location) {
  if (is_url(location)) {
    RemoteStore& store = RemoteStore::serving(location);
    const std::optional<RemoteFile> file = store.find(location);
    return file ? store.open(*file) : nullptr;
  }
  if (!fs::is_regular_file(location)) return nullptr;
  return [file = std::make_shared<File>(File::open(location))](std::span<char> into, std::uint64_t offset) {
    return file->read_at(into, offset);
  };
}

}  // namespace

FileOpener files_at(const std::string& folder) {
  return [folder](const std::string& name) { return open_location(location_in(folder, name)); };
}

std::string read_all(const ReadAt& read_at) {
  constexpr std::size_t kStep = std::size_t{256} << 10;
  std::string text;
  for (std::size_t size = 0; size == text.size();) {
    text.resize(size + kStep);
    const std::size_t count = read_at(std::span(text).subspan(size), size);
    text.resize(size + count);
    size += kStep;
  }
  return text;
}

std::optional<std::string> read_location(const std::string& location) {
  const ReadAt read_at = open_location(location);
  return read_at ? std::optional(read_all(read_at)) : std::nullopt;
}

bool is_dataset_at(const std::string& folder) {
  return is_own_manifest(manifest_text_at(folder).value_or(""));
}

std::optional<Manifest> manifest_at(const std::string& folder) {
  const std::string file = location_in(folder, kManifestFile);
  const std::optional<std::string> text = manifest_text_at(folder);
  if (!text) return std::nullopt;
  Manifest manifest = Manifest::parse(*text, shown_location(file));
  if (matches_checksum(*text)) return manifest;
  throw DatasetError(printable(shown_location(file)) + " does not match its checksum");
}

std::string read_listed(const std::string& folder, const std::string& name, const Checksums& listed) {
  std::string text;
  stream_listed(files_at(folder), folder, name, listed, [&](std::string_view block) { text += block; });
  return text;
}

void stream_listed(const FileOpener& files, const std::string& folder, const std::string& name,
                   const Checksums& listed, FunctionRef<void(std::string_view)> visit) {
  constexpr std::uint64_t kStep = std::uint64_t{1} << 20;
  const auto found = listed.find(fs::path(name).lexically_normal().string());
  if (found == listed.end() || found->second.bytes == 0) return;
  const ReadAt read_at = files(found->first);
  Hasher hasher;
  Buffer<char> block;
  for (std::uint64_t offset = 0; read_at && offset < found->second.bytes; offset += kStep) {
    block.resize(std::min(kStep, found->second.bytes - offset));
    block.resize(read_at({block.data(), block.size()}, offset));
    hasher.update(block.view());
    visit(block.view());
  }
  if (hasher.hex() == found->second.xxh128) return;
  throw DatasetError(
      printable((fs::path(shown_location(folder)) / found->first).string()) + " does not match its checksum",
      kDamageRemedy);
}

bool is_as_merged(std::string_view own_manifest, const Part& part) {
  const auto is_listed = [&](const auto& file) {
    return own_manifest.find(file.second.xxh128) != own_manifest.npos;
  };
  // While it is being replaced, it lists the old files in another folder.
  return std::ranges::all_of(part.files, is_listed) &&
         own_manifest.find('"' + aside_folder(".", part.files)) == own_manifest.npos;
}

void check_as_merged(const std::string& location, std::string_view own_manifest, const Part& part) {
  if (is_as_merged(own_manifest, part)) return;
  throw DatasetError(printable(shown_location(location)) + " has changed since it was merged",
                     "Run `tokenmill merge --in-place` on its folder again.");
}

FileSizes sizes_below(const std::string& folder) {
  FileSizes sizes;
  if (is_url(folder)) {
    // Throws in a process that has no stores.
    RemoteStore::serving(folder);
    sizes.merge(UploadStore::installed->sizes(folder));
  } else if (fs::is_directory(folder)) {
    for (fs::recursive_directory_iterator entry(folder, fs::directory_options::follow_directory_symlink), end;
         entry != end; ++entry) {
      if (entry->is_regular_file()) sizes[entry->path().lexically_relative(folder)] = entry->file_size();
      if (entry->path().filename().string().starts_with('.')) entry.disable_recursion_pending();
    }
  }
  return sizes;
}

std::optional<std::string> first_missing(const Manifest& manifest, const FileSizes& sizes,
                                         std::string_view inner) {
  for (const auto& [name, file] : manifest.all_files()) {
    std::string path = (fs::path(inner) / name).lexically_normal();
    if (const auto found = sizes.find(path); found == sizes.end() || found->second != file.bytes) return path;
  }
  return std::nullopt;
}

}  // namespace tokenmill
