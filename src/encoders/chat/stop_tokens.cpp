#include "encoders/chat/stop_tokens.h"

#include <algorithm>

#include "base/printable.h"
#include "tokenizer/engine.h"
#include "tokenizer/loaders/model_files.h"
#include "tokenmill/error.h"

namespace tokenmill::chat {

StopTokens::StopTokens(const Tokenizer& tokenizer, const ChatOptions& options) : named(options.end_of_turn) {
  const TokenizerEngine& engine = tokenizer.engine();
  for (const std::string& token : named) {
    if (!tokenizer.token_to_id(token))
      throw TokenizerError(printable(tokenizer.name()) + " has no token " + quote(token));
  }
  if (const std::optional<TokenId> id = engine.eos_id()) eos = tokenizer.id_to_token(*id).value_or("");
  if (options.replica) return;
  const Json ids = read_model_file(tokenizer, kGenerationConfig)["eos_token_id"];
  for (const Json& id : ids.is_array() ? ids.as_array() : Json::Array{ids}) {
    const bool is_id =
        id.is_integer() && id.as_integer() >= 0 && std::cmp_less(id.as_integer(), engine.id_limit());
    const AddedTokens::Entry* entry =
        is_id ? engine.added_tokens().find(static_cast<TokenId>(id.as_integer())) : nullptr;
    if (entry != nullptr && std::ranges::count(named, entry->token.content) == 0)
      named.push_back(entry->token.content);
  }
}

BadRecord ask_for_stop(std::string_view next) {
  const std::string cause =
      "the chat template ends an answer with no stop token, so the model would not learn to stop";
  if (next.empty())
    return {"no_stop", cause, "Use the model's own template, name a token to add with ‹--end-of-turn TOKEN›"};
  return {"no_stop",
          cause + "; " + quote(next) + " comes next, and no generation_config.json lists it as one",
          "Name each of the model's stops, as in ‹--end-of-turn '" + printable(next) + "'›"};
}

}  // namespace tokenmill::chat
