#include "tokenizer/saving/changes.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "base/text.h"
#include "tokenizer/engine.h"
#include "tokenizer/loaders/model_files.h"

namespace tokenmill {
namespace {

/// The classes written in Python never normalize an added token.
void add_tokens(const TokenizerEngine& engine, const Json& list, Stages& stages, Json& log) {
  std::map<std::string, AddedToken> known;
  for (const AddedTokens::Entry& entry : engine.added_tokens().entries()) {
    known.emplace(entry.token.content, entry.token);
  }
  Json logged = log["added_tokens"];
  for (const Json& item : list.as_array()) {
    const auto flag = [&](const char* name) { return item.at(name).as_bool(); };
    const AddedToken token{item.at("content").as_string(),
                           flag("single_word"),
                           flag("lstrip"),
                           flag("rstrip"),
                           flag("normalized") && engine.source().use_fast,
                           flag("special")};
    if (token.content.empty() || std::exchange(known[token.content], token) == token) continue;
    stages.added_tokens.push_back(token);
    logged.push_back(item);
  }
  if (!logged.is_null()) log.set("added_tokens", std::move(logged));
}

void configure(const Json& members, Json& config, Json& log) {
  Json logged = log["config"];
  for (const auto& [key, value] : members.as_object()) {
    if (config[key] == value) continue;
    value.is_null() ? config.erase(key) : config.set(key, value);
    logged.set(key, value);
  }
  if (!logged.is_null()) log.set("config", std::move(logged));
}

std::set<std::string> special_tokens_in(const Json& config) {
  std::set<std::string> tokens;
  for (const auto& [key, value] : config.as_object()) {
    if (key.ends_with("_token") && value.is_string()) tokens.insert(value.as_string());
    if (key != "extra_special_tokens" || !value.is_array()) continue;
    for (const Json& token : value.as_array()) tokens.insert(token.as_string());
  }
  return tokens;
}

/// Slow uncased BERT lowers all but its special tokens, so it finds one with capitals only while that has a
/// role.
void follow_roles(const TokenizerEngine& engine, const Json& config, std::vector<AddedToken>& added) {
  if (engine.source().use_fast || config["do_lower_case"] != Json(true) ||
      engine.model()->spec().options["type"] != Json("WordPiece"))
    return;
  const std::set<std::string> now = special_tokens_in(config);
  std::vector<std::string> changed;
  std::ranges::set_symmetric_difference(special_tokens_in(engine.source().config), now,
                                        std::back_inserter(changed));
  for (const std::string& token : changed) {
    if (ascii_lower(token) == token || engine.token_to_id(token).value_or(kNoToken) >= engine.model()->size())
      continue;
    if (!now.contains(token)) {
      std::erase_if(added, [&](const AddedToken& other) { return other.content == token; });
    } else if (std::ranges::count(added, token, &AddedToken::content) == 0) {
      added.push_back({.content = token, .normalized = false, .special = true});
    }
  }
}

}  // namespace

Tokenizer with_changes(const Tokenizer& tokenizer, const Json& changes) {
  const TokenizerEngine& engine = tokenizer.engine();
  Stages stages = engine.stages();
  TokenizerSource source = engine.source();
  if (changes.contains("added_tokens")) add_tokens(engine, changes["added_tokens"], stages, source.changes);
  if (changes.contains("config")) configure(changes["config"], source.config, source.changes);
  follow_roles(engine, source.config, stages.added_tokens);
  if (changes.contains("post_processor")) {
    stages.post_processor = changes["post_processor"];
    source.changes.set("post_processor", stages.post_processor);
  }
  if (changes.contains("pre_tokenizer") && changes["pre_tokenizer"] != stages.pre_tokenizer) {
    stages.pre_tokenizer = changes["pre_tokenizer"];
    source.changes.set("pre_tokenizer", stages.pre_tokenizer);
  }
  if (source.changes == engine.source().changes) return tokenizer;
  return Tokenizer(std::make_shared<TokenizerEngine>(engine.model(), std::move(stages), std::move(source)));
}

Tokenizer with_chat_template(const Tokenizer& tokenizer, const Json& chat_template) {
  const TokenizerEngine& engine = tokenizer.engine();
  TokenizerSource source = engine.source();
  if (source.config["chat_template"] == chat_template) return tokenizer;
  if (!source.changes.is_null() || !source.files.contains(kTokenizerConfig) || !chat_template.is_string() ||
      source.config["chat_template"].is_object())
    return with_changes(tokenizer,
                        Json::object({{"config", Json::object({{"chat_template", chat_template}})}}));
  source.config.set("chat_template", chat_template);
  source.files["chat_template.jinja"] = own_content(chat_template.as_string());
  source.files.erase(kProcessorTemplate);
  return Tokenizer(std::make_shared<TokenizerEngine>(engine.model(), engine.stages(), std::move(source)));
}

}  // namespace tokenmill
