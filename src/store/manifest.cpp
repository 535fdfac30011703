#include "store/manifest.h"

#include <algorithm>
#include <array>
#include <span>

#include "base/file.h"
#include "base/hash.h"
#include "base/printable.h"
#include "base/text.h"
#include "base/utf8.h"
#include "store/dtype.h"
#include "tokenmill/error.h"

namespace tokenmill {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kFormat = "tokenmill";
constexpr std::uint64_t kVersion = 1;
constexpr std::array<std::string_view, 4> kLayouts{"ragged", "fixed", "text", "json"};
constexpr std::array<std::string_view, 13> kRoleNames{
    "other",        "ids",   "labels", "rejected_ids", "rejected_labels", "weights",  "attention_mask",
    "predict_mask", "media", "header", "letter_case",  "decoder_labels",  "desirable"};
constexpr std::array<std::string_view, 3> kRowTypeNames{"document", "sample", "example"};
constexpr std::array<std::string_view, 2> kDecodingNames{"text", "residues"};

/// A later release may write names that this one does not know.
template <typename Enum>
Enum enum_named(std::span<const std::string_view> names, const Json& name, Enum unknown) {
  const auto found = std::ranges::find(names, name.string_or(""));
  return found == names.end() ? unknown : static_cast<Enum>(found - names.begin());
}

Json traits_to_json(const DatasetTraits& traits) {
  return Json::object({{"row_type", kRowTypeNames.at(static_cast<std::size_t>(traits.row_type))},
                       {"keeps_end_tokens", traits.keeps_end_tokens},
                       {"decoding", kDecodingNames.at(static_cast<std::size_t>(traits.decoding))},
                       {"memory_cost", traits.memory_cost}});
}

DatasetTraits traits_from(const Json& json) {
  DatasetTraits traits{enum_named(kRowTypeNames, json["row_type"], RowType::example),
                       json["keeps_end_tokens"].bool_or(false),
                       enum_named(kDecodingNames, json["decoding"], Decoding::text)};
  if (json.contains("memory_cost"))
    traits.memory_cost = static_cast<std::uint32_t>(json["memory_cost"].as_count());
  return traits;
}

template <typename T>
Json numbers_to_json(const std::vector<T>& numbers) {
  return Json::Array(numbers.begin(), numbers.end());
}

template <typename T>
std::vector<T> numbers_from(const Json& json) {
  std::vector<T> numbers;
  for (const Json& number : json.as_array()) numbers.push_back(static_cast<T>(number.as_count()));
  return numbers;
}

Json checksums_to_json(const Checksums& files) {
  Json json = Json::object();
  for (const auto& [name, file] : files) {
    Json entry = Json::object({{"bytes", file.bytes}, {"xxh128", file.xxh128}});
    if (file.blocks_at) entry.set("blocks_at", *file.blocks_at);
    json.set(name, std::move(entry));
  }
  return json;
}

Checksums checksums_from(const Json& json) {
  Checksums files;
  for (const auto& [name, file] : json.as_object()) {
    files[inner_path(name)] = {file.at("bytes").as_count(), file.at("xxh128").as_string()};
    if (file.contains("blocks_at")) files[name].blocks_at = file["blocks_at"].as_count();
  }
  return files;
}

Json column_to_json(const Column& column) {
  Json json = Json::object({{"name", column.name},
                            {"layout", kLayouts.at(static_cast<std::size_t>(column.layout))},
                            {"dtype", name_of(column.dtype)}});
  if (column.layout == ColumnLayout::fixed) json.set("shape", numbers_to_json(column.shape));
  if (!column.index.empty()) json.set("index", column.index);
  return json;
}

Column column_from(const Json& json) {
  Column column{json.at("name").as_string()};
  const auto* layout = std::find(kLayouts.begin(), kLayouts.end(), json.at("layout").as_string());
  const std::optional<Dtype> dtype = dtype_named(json.at("dtype").as_string());
  if (!is_column_name(column.name) || layout == kLayouts.end() || !dtype) {
    throw JsonError("the column " + quote(column.name) + " has a bad name, layout or dtype");
  }
  column.layout = static_cast<ColumnLayout>(layout - kLayouts.begin());
  column.dtype = *dtype;
  if (column.layout == ColumnLayout::fixed) column.shape = numbers_from<std::uint64_t>(json.at("shape"));
  if (column.layout == ColumnLayout::ragged) column.index = json["index"].string_or("");
  return column;
}

std::string checksum_ending_of(std::string_view text) {
  return R"(  "xxh128": ")" + hash128(text) + "\"\n}\n";
}

void check_kind_of_manifest(const Json& json, const std::string& file) {
  if (json["format"] != Json(kFormat)) throw DatasetError(file + " is not a tokenmill manifest");
  if (const std::uint64_t version = json.at("version").as_count(); version != kVersion) {
    throw DatasetError(file + " has format version " + std::to_string(version) +
                           ", but this tokenmill reads " + std::to_string(kVersion),
                       "Upgrade tokenmill.");
  }
  if (json["kind"] == Json("tokenizer")) {
    throw DatasetError(file + " describes a trained tokenizer, and no dataset",
                       "Name it where a tokenizer is asked for.");
  }
  if (!json.contains("splits")) return;
  std::vector<std::string> splits;
  for (const Json& split : json["splits"].as_array()) splits.push_back(split.as_string());
  throw DatasetError(file + " describes a folder of splits: " + quote_list(splits), "Open one of them.");
}

}  // namespace

std::string with_checksum(const Json& object) {
  std::string text = object.dump(2);
  text.replace(text.size() - 2, 2, ",\n");
  return text + checksum_ending_of(text);
}

bool matches_checksum(std::string_view text) {
  const std::size_t size = checksum_ending_of("").size();
  return text.size() > size && text.ends_with(checksum_ending_of(text.substr(0, text.size() - size)));
}

std::uint64_t Manifest::rows() const {
  std::uint64_t total = 0;
  for (const Part& part : parts) total += part.rows;
  return total;
}

std::uint64_t Manifest::column_bytes(std::size_t column) const {
  std::uint64_t total = 0;
  for (const Part& part : parts) {
    const auto file = part.files.find(columns[column].name + ".bin");
    if (file != part.files.end()) total += file->second.bytes;
  }
  return total;
}

bool Manifest::has_origins() const {
  const auto has_them = [](const Part& part) { return part.rows == 0 || part.files.contains(kOriginFile); };
  return !parts.empty() && std::ranges::all_of(parts, has_them);
}

Checksums Manifest::all_files() const {
  Checksums all;
  const auto add = [&](const fs::path& folder, const Checksums& listed) {
    for (const auto& [name, file] : listed) all[(folder / name).lexically_normal()] = file;
  };
  add(".", files);
  for (const Part& part : parts) add(part.folder, part.files);
  if (tokenizer) add(tokenizer->folder, tokenizer->files);
  return all;
}

std::string Manifest::dump() const {
  Json json = Json::object({{"format", kFormat},
                            {"version", kVersion},
                            {"kind", kind},
                            {"rows", rows()},
                            {"records", records},
                            {"build", build}});
  json.set("added_ids", Json::object({{"prefix", numbers_to_json(added.prefix)},
                                      {"suffix", numbers_to_json(added.suffix)}}));
  if (tokenizer) {
    Json stored = Json::object({{"name", utf8::replace_invalid(tokenizer->name)},
                                {"fingerprint", tokenizer->fingerprint},
                                {"use_fast", tokenizer->use_fast},
                                {"id_limit", tokenizer->id_limit},
                                {"files", checksums_to_json(tokenizer->files)}});
    if (tokenizer->folder != kTokenizerFolder) stored.set("folder", tokenizer->folder);
    json.set("tokenizer", std::move(stored));
  }
  if (!history.empty()) json.set("history", history);
  if (!roles.empty()) json.set("traits", traits_to_json(traits));
  Json::Array items;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    items.push_back(column_to_json(columns[i]));
    if (i < roles.size()) items.back().set("role", kRoleNames.at(static_cast<std::size_t>(roles[i])));
  }
  json.set("columns", std::exchange(items, {}));
  for (const Part& part : parts) {
    items.push_back(Json::object(
        {{"folder", part.folder}, {"rows", part.rows}, {"files", checksums_to_json(part.files)}}));
    if (part.lines_before != 0) items.back().set("lines_before", part.lines_before);
  }
  json.set("parts", std::move(items));
  if (!files.empty()) json.set("files", checksums_to_json(files));
  if (!numbered.empty()) json.set("numbered", numbered);
  return with_checksum(json);
}

Manifest Manifest::parse(std::string_view text, const fs::path& file) try {
  const Json json = Json::parse(text);
  check_kind_of_manifest(json, printable(file.string()));
  Manifest manifest;
  manifest.kind = json.at("kind").as_string();
  manifest.build = json["build"];
  manifest.records = json["records"];
  const Json& added = json.at("added_ids");
  manifest.added = {numbers_from<TokenId>(added.at("prefix")), numbers_from<TokenId>(added.at("suffix"))};
  if (const Json& stored = json["tokenizer"]; !stored.is_null()) {
    manifest.tokenizer = {
        stored.at("name").as_string(),      stored.at("fingerprint").as_string(),
        stored.at("use_fast").as_bool(),    stored.at("id_limit").as_count(),
        checksums_from(stored.at("files")), inner_path(stored["folder"].string_or(kTokenizerFolder))};
  }
  if (json["history"].is_array()) manifest.history = json["history"].as_array();
  const Json::Array& columns = json.at("columns").as_array();
  for (const Json& column : columns) manifest.columns.push_back(column_from(column));
  // Another tool may have added a column without a role, so each is inferred unless it is declared.
  complete_roles(manifest);
  if (json["traits"].is_object()) manifest.traits = traits_from(json["traits"]);
  for (std::size_t i = 1; i < columns.size(); ++i) {
    if (columns[i].contains("role"))
      manifest.roles[i] = enum_named(kRoleNames, columns[i]["role"], ColumnRole::other);
  }
  for (const Json& part : json.at("parts").as_array()) {
    manifest.parts.push_back({inner_path(part.at("folder").as_string()), part.at("rows").as_count(),
                              checksums_from(part.at("files"))});
    if (part.contains("lines_before")) manifest.parts.back().lines_before = part["lines_before"].as_count();
  }
  if (json.contains("files")) manifest.files = checksums_from(json["files"]);
  manifest.numbered = json["numbered"].string_or("");
  if (manifest.columns.empty() || manifest.columns[0].layout != ColumnLayout::ragged ||
      !manifest.columns[0].index.empty()) {
    throw JsonError("it does not start with a column of ids");
  }
  if (manifest.rows() != json.at("rows").as_count()) throw JsonError("its parts do not add up to its rows");
  return manifest;
} catch (const JsonError& error) {
  throw DatasetError(printable(file.string()) + " is damaged: " + error.what(), "Build the dataset again.");
}

bool is_own_manifest(std::string_view text) {
  try {
    return Json::parse(text)["format"] == Json(kFormat);
  } catch (const JsonError&) {
    return false;
  }
}

bool is_dataset_folder(const fs::path& folder) {
  std::error_code ignored;
  return fs::is_regular_file(folder / kManifestFile, ignored) &&
         is_own_manifest(read_file(folder / kManifestFile));
}

std::vector<std::string> splits_named_in(std::string_view text) {
  const Json splits = is_own_manifest(text) ? Json::parse(text)["splits"] : Json();
  std::vector<std::string> names;
  for (const Json& split : splits.is_array() ? splits.as_array() : Json::Array()) {
    if (split.is_string() && is_column_name(split.as_string()) && !split.as_string().starts_with('.'))
      names.push_back(split.as_string());
  }
  return names;
}

std::string inner_path(const std::string& name) {
  const fs::path path(name);
  if (name.empty() || name.find('\0') != std::string::npos || path.is_absolute() ||
      std::find(path.begin(), path.end(), "..") != path.end()) {
    throw JsonError("the path " + quote(name) + " leads out of the dataset");
  }
  return name;
}

bool is_column_name(std::string_view name) {
  constexpr std::size_t kLongestName = 200;
  return !name.empty() && name.size() <= kLongestName && name != "origin" && utf8::is_valid(name) &&
         std::ranges::none_of(name, [](char c) { return c == '/' || static_cast<unsigned char>(c) < 0x20; });
}

}  // namespace tokenmill
