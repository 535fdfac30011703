#include "tokenizer/loaders/settings.h"

#include <algorithm>
#include <charconv>
#include <set>

#include "base/file.h"
#include "base/printable.h"
#include "base/utf8.h"

namespace tokenmill {
namespace {

namespace fs = std::filesystem;

bool is_token(const Json& value) { return value.is_string() || value["content"].is_string(); }

std::vector<std::string> role_names(const Json& values) {
  std::vector<std::string> names(std::begin(kRoles), std::end(kRoles));
  for (const auto& [key, value] : values.as_object()) {
    if (key.ends_with("_token") && std::ranges::count(kRoles, key) == 0) names.push_back(key);
  }
  if (values["model_specific_special_tokens"].is_object()) {
    for (const auto& [key, value] : values["model_specific_special_tokens"].as_object()) {
      if (std::ranges::count(names, key) == 0) names.push_back(key);
    }
  }
  std::erase_if(names, [&](const std::string& name) { return !is_token(values[name]); });
  return names;
}

/// Extra tokens in an object have roles of the model's own.
void spread_named_tokens(Json& values) {
  if (!values[kExtraTokens].is_object()) return;
  const Json named = values[kExtraTokens];
  values.erase(kExtraTokens);
  if (named.as_object().empty()) return;
  for (const auto& [role, token] : named.as_object()) values.set(role, token);
  values.set("model_specific_special_tokens", named);
}

Json marked_special(Json token) {
  if (token.is_object()) token.set("special", true);
  return token;
}

void apply_special_tokens_map(const Json& map, Json& values, std::string_view merged_list) {
  for (const auto& [key, value] : map.as_object()) {
    if (key != merged_list || !value.is_array()) {
      values.set(key, is_token(value) ? marked_special(value) : value);
      continue;
    }
    Json::Array tokens = values[key].is_array() ? values[key].as_array() : Json::Array();
    for (const Json& token : value.as_array()) {
      if (std::ranges::count(tokens, token) == 0) tokens.push_back(marked_special(token));
    }
    values.set(key, tokens);
  }
  spread_named_tokens(values);
}

void list_from_old_files(ModelFiles& files, bool is_transformers4, Settings& settings) {
  apply_special_tokens_map(files.read_object("special_tokens_map.json"), settings.values,
                           is_transformers4 ? kAdditionalTokens : kExtraTokens);
  const Json added = files.read_object("added_tokens.json");
  if (added.as_object().empty()) return;
  Settings known = settings;
  if (!is_transformers4) known.values.erase(kAdditionalTokens);
  std::set<std::string> special;
  for (const Json& token : known.extra_tokens()) special.insert(content_of(token));
  for (const std::string_view role : kRoles) {
    if (is_token(known.values[role])) special.insert(content_of(known.values[role]));
  }
  for (const auto& [content, id] : added.as_object()) {
    const bool is_special = special.contains(content);
    settings.listed[id.as_count()] =
        Json::object({{"content", content}, {"normalized", !is_special}, {"special", is_special}});
  }
}

void list_from_config(const Json& decoder, Settings& settings) {
  for (const auto& [key, token] : decoder.as_object()) {
    std::uint64_t id = 0;
    const auto [end, error] = std::from_chars(key.data(), key.data() + key.size(), id);
    if (error != std::errc() || end != key.data() + key.size() || !token["content"].is_string()) {
      throw JsonError("added_tokens_decoder needs ids and tokens, but has the entry " + quote(key));
    }
    settings.listed[id] = token;
  }
}

/// Python reads text files with any line ends as if they had "\n".
std::string template_text(std::string_view bytes) {
  if (!utf8::is_valid(bytes)) throw JsonError("a chat template is not UTF-8");
  std::string text;
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    if (!bytes.substr(at).starts_with("\r\n")) text += bytes[at] == '\r' ? '\n' : bytes[at];
  }
  return text;
}

/// They become a note, so that the kept files need no folder of their own.
void note_named_templates(ModelFiles& files) {
  const fs::path folder = files.folder() / "additional_chat_templates";
  if (files.folder().empty() || !fs::is_directory(folder)) return;
  Json named;
  for (const fs::path& path : std::set<fs::path>(fs::directory_iterator(folder), {})) {
    if (path.extension() == ".jinja") named.set(path.stem().string(), template_text(read_file(path)));
  }
  if (!named.is_null()) files.set_note("chat_templates", named);
}

void read_chat_templates(ModelFiles& files, Json& values) {
  if (const Json list = values["chat_template"]; list.is_array()) {
    Json named = Json::object();
    for (const Json& item : list.as_array()) named.set(item.at("name").as_string(), item.at("template"));
    values.set("chat_template", named);
  }
  note_named_templates(files);
  Json named = files.note("chat_templates");
  if (files.has("chat_template.jinja")) {
    const std::string text = template_text(files.read("chat_template.jinja"));
    if (named.is_null()) return values.set("chat_template", text);
    named.set("default", text);
  }
  if (!named.is_null()) values.set("chat_template", named);
}

}  // namespace

void Settings::set_default(std::string_view key, const Json& value) {
  if (!values.contains(key) && !value.is_null()) values.set(key, value);
}

std::vector<Json> Settings::role_tokens() const {
  std::vector<Json> tokens;
  for (const std::string& name : role_names(values)) tokens.push_back(values[name]);
  return tokens;
}

std::vector<Json> Settings::extra_tokens() const {
  const Json& list = values[values.contains(kExtraTokens) ? kExtraTokens : kAdditionalTokens];
  return list.is_null() ? Json::Array() : list.as_array();
}

std::vector<Json> Settings::special_tokens() const {
  std::vector<Json> tokens = role_tokens();
  for (Json& token : extra_tokens()) tokens.push_back(std::move(token));
  return tokens;
}

Settings read_settings(ModelFiles& files, Json config, bool is_transformers4,
                       FunctionRef<Json()> file_tokens) {
  Settings settings{std::move(config), {}};
  Json& values = settings.values;
  if (!is_transformers4 && values.contains(kAdditionalTokens) && !is_set(values[kExtraTokens])) {
    values.set(kExtraTokens, Json(values[kAdditionalTokens]));
    values.erase(kAdditionalTokens);
  }
  spread_named_tokens(values);
  std::map<std::uint64_t, Json> without_roles;
  if (values.contains("added_tokens_decoder")) {
    list_from_config(values["added_tokens_decoder"], settings);
  } else {
    list_from_old_files(files, is_transformers4, settings);
    // In transformers 4, a role keeps its own flags against added_tokens.json.
    if (is_transformers4) std::swap(without_roles, settings.listed);
    if (const Json tokens = file_tokens(); !tokens.is_null()) {
      for (const Json& token : tokens.as_array()) settings.listed[token.at("id").as_count()] = token;
    }
  }
  for (const std::string_view role : kRoles) {
    if (values[role].is_null()) continue;
    if (!is_token(values[role])) throw JsonError(std::string(role) + " must be a token");
    const std::string content = content_of(values[role]);
    for (const auto& [id, token] : settings.listed) {
      if (content_of(token) == content) values.set(role, token);
    }
  }
  settings.listed.merge(without_roles);
  read_chat_templates(files, values);
  return settings;
}

void take_sides(const Json& file, Settings& settings) {
  for (const std::string rule : {"padding", "truncation"}) {
    if (file[rule].is_null()) continue;
    settings.set_default(rule + "_side", file[rule]["direction"] == Json("Left") ? "left" : "right");
  }
}

Json resolved_config(const Settings& settings, const std::string& class_name) {
  Settings resolved{settings.values, {}};
  Json& config = resolved.values;
  config.set("tokenizer_class", class_name);
  for (const std::string_view role : kRoles) {
    if (config[role].is_null()) config.erase(role);
  }
  for (const std::string& name : role_names(config)) config.set(name, content_of(settings.values[name]));
  Json extra = Json::array();
  for (const Json& token : settings.extra_tokens()) extra.push_back(content_of(token));
  config.erase(kAdditionalTokens);
  config.set(kExtraTokens, extra);
  resolved.set_default("model_max_length", config["max_len"]);
  if (config["model_max_length"].is_null()) config.set("model_max_length", 1e30);
  resolved.set_default("padding_side", "right");
  resolved.set_default("truncation_side", "right");
  resolved.set_default("model_input_names", Json::array({"input_ids", "attention_mask"}));
  config.set("clean_up_tokenization_spaces", is_set(config["clean_up_tokenization_spaces"]));
  return std::move(config);
}

const std::string& content_of(const Json& token) {
  return (token.is_object() ? token.at("content") : token).as_string();
}

AddedToken to_added_token(const Json& token, bool make_special) {
  const bool is_special = make_special || token.is_string() || token["special"].bool_or(false);
  return {content_of(token),
          token["single_word"].bool_or(false),
          token["lstrip"].bool_or(false),
          token["rstrip"].bool_or(false),
          token["normalized"].bool_or(!is_special),
          is_special};
}

bool is_set(const Json& value) {
  if (value.is_bool()) return value.as_bool();
  if (value.is_number()) return value.as_number() != 0;
  return !value.is_null() && value != Json("") && value != Json::array() && value != Json::object();
}

}  // namespace tokenmill
