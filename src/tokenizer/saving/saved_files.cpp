#include "tokenizer/saving/saved_files.h"

#include "tokenizer/loaders/recipes.h"
#include "tokenizer/saving/write_tokenizer_json.h"

namespace tokenmill {
namespace {

using Files = std::map<std::string, std::string>;

/// Only a translation model's own class can switch languages. It makes the same stages, unless they have
/// changed.
bool keeps_class(const TokenizerSource& source) {
  const Json& changed = source.changes["config"];
  return find_recipe(source.config["tokenizer_class"].string_or(""))["defaults"].contains("src_lang") &&
         !source.changes.contains("pre_tokenizer") && !changed.contains("add_bos_token") &&
         !changed.contains("add_eos_token") && !changed.contains("eos_token") &&
         !changed.contains("unk_token");
}

/// A model's own class would rebuild the stages by its rules. The general one takes the file as it is.
Files fast_files(const TokenizerEngine& engine, Json& config) {
  if (!keeps_class(engine.source())) config.set("tokenizer_class", "PreTrainedTokenizerFast");
  for (const char* key : {"add_bos_token", "add_eos_token", "fast_tokenizer_files", "fix_mistral_regex"}) {
    config.erase(key);
  }
  return {{"tokenizer.json", write_tokenizer_json(engine)}};
}

/// No tokenizer.json describes a slow tokenizer, so it keeps its class and its vocabulary files.
Files slow_files(const TokenizerEngine& engine) {
  Files files;
  for (const auto& [name, content] : engine.source().files) files.emplace(name, *content);
  for (const char* name : {"added_tokens.json", "special_tokens_map.json", "chat_template.jinja"}) {
    files.erase(name);
  }
  return files;
}

}  // namespace

Json added_tokens_by_id(const TokenizerEngine& engine) {
  Json::Object tokens;
  for (const AddedTokens::Entry& entry : engine.added_tokens().entries()) {
    tokens.emplace_back(std::to_string(entry.id), describe(entry));
  }
  return tokens;
}

Files saved_files(const TokenizerEngine& engine) {
  Json config = engine.source().config.is_null() ? Json::object() : engine.source().config;
  for (const char* key : {"auto_map", "name_or_path", "special_tokens_map_file", "tokenizer_file"}) {
    config.erase(key);
  }
  // transformers 4 and 5 both read the list under its older name.
  if (const Json extra = config["extra_special_tokens"]; extra.is_array()) {
    config.erase("extra_special_tokens");
    config.set("additional_special_tokens", extra);
  }
  // With this key, readers ignore the special_tokens_map.json and added_tokens.json that a folder may hold.
  config.set("added_tokens_decoder", added_tokens_by_id(engine));
  Files files = engine.source().use_fast ? fast_files(engine, config) : slow_files(engine);
  // This file wins over the configuration, so one that is left from an earlier save must be replaced.
  if (config["chat_template"].is_string()) {
    files["chat_template.jinja"] = config["chat_template"].as_string();
    config.erase("chat_template");
  }
  files["tokenizer_config.json"] = config.dump(2) + "\n";
  return files;
}

}  // namespace tokenmill
