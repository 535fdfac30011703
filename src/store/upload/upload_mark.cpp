#include "store/upload/upload_mark.h"

#include "base/hash.h"
#include "base/printable.h"
#include "store/remote/locations.h"
#include "store/upload/upload_store.h"
#include "tokenmill/error.h"

namespace tokenmill {
namespace {

constexpr std::string_view kReplacedKey = "being_replaced";

/// Null unless the text is from until_replaced().
Json if_being_replaced(std::string_view text) try {
  if (text.find(kReplacedKey) == text.npos) return {};
  Json json = Json::parse(text);
  return json[kReplacedKey].is_string() ? json : Json();
} catch (const JsonError&) {
  return {};
}

}  // namespace

std::optional<UploadMark> UploadMark::read(const std::string& output) try {
  const std::optional<std::string> text = read_location(location_in(output, kUploadMarkFile));
  if (!text) return std::nullopt;
  const Json json = Json::parse(*text);
  UploadMark mark;
  // The first release wrote the list alone.
  for (const Json& name : (json.is_array() ? json : json.at("files")).as_array())
    mark.files.insert(name.as_string());
  if (json.is_array()) return mark;
  for (const auto& [path, manifest] : json.at("manifests").as_object())
    mark.manifests[inner_path(path)] = manifest.as_string();
  return mark;
} catch (const JsonError& error) {
  throw DatasetError(
      printable(shown_location(location_in(output, kUploadMarkFile))) + " is damaged: " + error.what(),
      "Remove it.");
}

void UploadMark::write(const std::string& output) const {
  const Json json = Json::object({{"files", Json::Array(files.begin(), files.end())},
                                  {"manifests", Json::Object(manifests.begin(), manifests.end())}});
  UploadStore::installed->write(json.dump(), location_in(output, kUploadMarkFile));
}

std::string until_replaced(const std::optional<std::string>& text, const std::string& path) {
  Json json =
      text ? Json::parse(*text) : Json::object({{"format", "tokenmill"}, {"version", 1}, {"absent", true}});
  json.erase("xxh128");
  json.set(kReplacedKey, path);
  return with_checksum(json);
}

std::optional<std::string> manifest_in_force(const std::string& folder, std::optional<std::string> text) {
  while (text) {
    Json json = if_being_replaced(*text);
    if (json.is_null()) break;
    const std::string path = json[kReplacedKey].as_string();
    const auto mark = UploadMark::read(path == kManifestFile ? folder : parent_location(folder));
    if (mark && !mark->manifests.empty()) {
      const auto found = mark->manifests.find(path);
      return found == mark->manifests.end() ? std::nullopt : std::optional(found->second);
    }
    // The upload may have ended, and removed its mark, since the manifest was read.
    if (auto now = read_location(location_in(folder, kManifestFile)); now != text) {
      text = std::move(now);
      continue;
    }
    if (json.contains("absent")) return std::nullopt;
    if (!matches_checksum(*text)) break;
    json.erase(kReplacedKey);
    json.erase("xxh128");
    return with_checksum(json);
  }
  return text;
}

std::optional<std::string> manifest_text_at(const std::string& folder) {
  const std::string file = location_in(folder, kManifestFile);
  std::optional<std::string> text = read_location(file);
  // It may have been damaged on its way.
  if (text && is_url(folder) && !matches_checksum(*text)) text = read_location(file);
  return manifest_in_force(folder, std::move(text));
}

bool ends_with_checksum(std::string_view manifest) {
  return manifest.find("\n  \"xxh128\": \"") != manifest.npos && manifest.ends_with("\"\n}\n");
}

std::string aside_folder(const std::string& folder, const Checksums& files) {
  constexpr std::size_t kDigits = 16;
  Hasher hasher;
  for (const auto& [name, file] : files) hasher.update(name + '\0' + file.xxh128);
  const std::string name = std::string(kAsidePrefix) + hasher.hex().substr(0, kDigits);
  return (std::filesystem::path(folder) / name).lexically_normal();
}

std::string parent_location(const std::string& folder) {
  // A web URL may end in a query, and its client resolves the dots.
  if (!is_url(folder) || is_web_url(folder)) return location_in(folder, "..");
  return folder.substr(0, folder.rfind('/', folder.find_last_not_of('/')));
}

}  // namespace tokenmill
