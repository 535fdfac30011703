#include "tokenizer/token_roles.h"

#include "tokenizer/engine.h"

namespace tokenmill {
namespace {

std::optional<TokenId> first_known(const TokenizerEngine& engine, std::initializer_list<Json> tokens) {
  for (const Json& token : tokens) {
    if (const auto id = token.is_string() ? engine.token_to_id(token.as_string()) : std::nullopt) return id;
  }
  return std::nullopt;
}

}  // namespace

std::optional<TokenId> role_id(const TokenizerEngine& engine, std::string_view role) {
  const Json& token = engine.source().config[role];
  return first_known(engine, {token, token["content"]});
}

std::optional<TokenId> model_unknown_id(const TokenizerEngine& engine) {
  const Json& model = engine.model()->spec().options;
  if (model["unk_id"].is_integer()) return static_cast<TokenId>(model["unk_id"].as_integer());
  return first_known(engine, {model["unk_token"]});
}

std::optional<TokenId> unknown_id(const TokenizerEngine& engine) {
  const std::optional<TokenId> named = role_id(engine, "unk_token");
  return named && !engine.model()->spec().options["unk_id"].is_integer() ? named : model_unknown_id(engine);
}

std::optional<TokenId> mask_id(const TokenizerEngine& engine) {
  return first_known(engine, {engine.source().config["mask_token"], "<mask>", "[MASK]"});
}

}  // namespace tokenmill
