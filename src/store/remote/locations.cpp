#include "store/remote/locations.h"

#include "base/file.h"
#include "base/hash.h"
#include "base/printable.h"
#include "store/remote/remote_store.h"
#include "tokenmill/error.h"

namespace tokenmill {

namespace fs = std::filesystem;

std::optional<std::string> read_location(const std::string& location) {
  if (!is_url(location))
    return fs::is_regular_file(location) ? std::optional(read_file(location)) : std::nullopt;
  RemoteStore& store = RemoteStore::serving(location);
  const std::optional<RemoteFile> file = store.find(location);
  if (!file) return std::nullopt;
  constexpr std::size_t kStep = std::size_t{256} << 10;
  const ReadAt read_at = store.open(*file);
  std::string text;
  for (std::size_t size = 0; size == text.size();) {
    text.resize(size + kStep);
    const std::size_t count = read_at(std::span(text).subspan(size), size);
    text.resize(size + count);
    size += kStep;
  }
  return text;
}

bool is_dataset_at(const std::string& folder) {
  return is_own_manifest(read_location(location_in(folder, kManifestFile)).value_or(""));
}

std::optional<Manifest> manifest_at(const std::string& folder) {
  const std::string file = location_in(folder, kManifestFile);
  const std::optional<std::string> text = read_location(file);
  if (!text) return std::nullopt;
  Manifest manifest = Manifest::parse(*text, shown_location(file));
  if (is_sealed(*text)) return manifest;
  throw DatasetError(printable(shown_location(file)) + " does not match its checksum");
}

std::string read_listed(const std::string& folder, const std::string& name, const Checksums& listed) {
  const auto found = listed.find(fs::path(name).lexically_normal().string());
  if (found == listed.end() || found->second.bytes == 0) return "";
  const std::string file = location_in(folder, name);
  std::string text = read_location(file).value_or("");
  if (hash128(text) == found->second.xxh128) return text;
  throw DatasetError(printable(shown_location(file)) + " does not match its checksum");
}

FileSizes sizes_below(const std::string& folder) {
  FileSizes sizes;
  if (is_url(folder)) {
    for (const RemoteFile& file : RemoteStore::serving(folder).list(folder))
      sizes[file.name] = file.bytes.value_or(0);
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
