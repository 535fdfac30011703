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

std::optional<TokenId> unknown_id(const TokenizerEngine& engine) {
  const Json& model = engine.model()->spec().options;
  if (model["unk_id"].is_integer()) return static_cast<TokenId>(model["unk_id"].as_integer());
  return first_known(engine, {engine.source().config["unk_token"], model["unk_token"]});
}

std::optional<TokenId> mask_id(const TokenizerEngine& engine) {
  return first_known(engine, {engine.source().config["mask_token"], "<mask>", "[MASK]"});
}

}  // namespace tokenmill
