#include "tokenizer/saving/changes.h"

#include <map>
#include <utility>

#include "tokenizer/engine.h"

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

}  // namespace

Tokenizer with_changes(const Tokenizer& tokenizer, const Json& changes) {
  const TokenizerEngine& engine = tokenizer.engine();
  Stages stages = engine.stages();
  TokenizerSource source = engine.source();
  if (changes.contains("added_tokens")) add_tokens(engine, changes["added_tokens"], stages, source.changes);
  if (changes.contains("config")) configure(changes["config"], source.config, source.changes);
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

}  // namespace tokenmill
