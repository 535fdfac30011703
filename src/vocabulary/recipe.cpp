#include "vocabulary/recipe.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/printable.h"
#include "base/require.h"
#include "base/text.h"
#include "base/utf8.h"
#include "tokenizer/engine.h"
#include "tokenizer/loaders/settings.h"
#include "tokenizer/loaders/stage_json.h"
#include "tokenizer/text/byte_alphabet.h"
#include "tokenizer/token_roles.h"
#include "vocabulary/bases.h"

namespace tokenmill::vocabulary {
namespace {

/// Empty for a token whose name tells nothing.
std::string_view usual_role(std::string_view token) {
  constexpr std::pair<std::string_view, std::string_view> kNames[] = {
      {"<s>", "bos_token"},     {"<bos>", "bos_token"},   {"<|begin_of_text|>", "bos_token"},
      {"[BOS]", "bos_token"},   {"<pad>", "pad_token"},   {"<|pad|>", "pad_token"},
      {"[PAD]", "pad_token"},   {"<unk>", "unk_token"},   {"[UNK]", "unk_token"},
      {"<mask>", "mask_token"}, {"[MASK]", "mask_token"}, {"[CLS]", "cls_token"},
      {"[SEP]", "sep_token"}};
  if (std::ranges::count(kUsualEndTokens, token) != 0) return "eos_token";
  for (const auto& [name, role] : kNames) {
    if (name == token) return role;
  }
  return {};
}

/// The post-processor with each of its ids replaced.
Json renumbered(Json processor, FunctionRef<TokenId(TokenId)> new_id) {
  const auto replace = [&](const Json& id) { return Json(new_id(static_cast<TokenId>(id.as_count()))); };
  const Json old = processor;
  if (old.contains("processors")) {
    Json::Array steps;
    for (const Json& step : old["processors"].as_array()) steps.push_back(renumbered(step, new_id));
    processor.set("processors", steps);
  }
  for (const char* key : {"cls", "sep"}) {
    if (old.contains(key))
      processor.set(key, Json::array({old[key].as_array()[0], replace(old[key].as_array()[1])}));
  }
  if (old.contains("special_tokens")) {
    Json::Object table = old["special_tokens"].as_object();
    for (auto& [name, entry] : table) {
      Json::Array ids;
      for (const Json& id : entry.at("ids").as_array()) ids.push_back(replace(id));
      entry.set("ids", ids);
    }
    processor.set("special_tokens", table);
  }
  return processor;
}

}  // namespace

std::string fallback_token(unsigned char byte) { return fmt::format("<0x{:02X}>", byte); }

Recipe::Recipe(const TrainingOptions& options)
    : vocab_size(options.vocab_size),
      base(options.extend ? options.extend : options.like),
      extends(options.extend.has_value()) {
  require(!options.like || !options.extend, "‹--like› and ‹--extend› exclude each other");
  require(vocab_size <= kIdLimit, "‹--vocab-size› can be at most " + with_commas(kIdLimit));
  if (base) {
    check_base(*base);
    const TokenizerEngine& engine = base->engine();
    is_byte_level = spells_bytes(engine.stages());
    stages = engine.stages();
    config = engine.source().config;
    start.options = engine.model()->spec().options;
    extends ? start_from(engine) : start_like(engine);
  } else {
    start_plain();
  }
  for (const std::string& token : options.special_tokens) add_special_token(token);
  if (!extends) add_fallback_tokens();

  const std::uint64_t taken = start.vocabulary.id_limit();
  if (extends) {
    require(vocab_size > taken,
            fmt::format("‹--vocab-size› is the size of the whole result, so it must be above the {} ids that "
                        "are taken already",
                        with_commas(taken)));
  } else if (is_byte_level) {
    const auto is_new = [&](char32_t c) {
      std::string token;
      utf8::append(token, c);
      return start.vocabulary.find(token) == kNoToken;
    };
    const std::uint64_t least = taken + std::ranges::count_if(byte_alphabet::kChars, is_new);
    require(vocab_size >= least,
            fmt::format("‹--vocab-size› must be at least {}, for the bytes and the special tokens", least));
  }
}

void Recipe::start_plain() {
  start.options = Json::object({{"type", "BPE"}});
  stages.pre_tokenizer = stages.post_processor = stages.decoder = stage::byte_level(true);
  config = Json::object({{"model_input_names", Json::array({"input_ids", "attention_mask"})},
                         {"clean_up_tokenization_spaces", false}});
}

void Recipe::start_like(const TokenizerEngine& engine) {
  // A token that has a role is kept, even if it is not marked as special.
  std::set<std::string> named;
  for (const auto& [key, value] : config.is_object() ? Json::Object(config.as_object()) : Json::Object()) {
    if (key.ends_with("_token") && (value.is_string() || value.contains("content")))
      named.insert(content_of(value));
    if (key.ends_with("_token_id")) config.erase(key);
    if (key != kExtraTokens || !value.is_array()) continue;
    for (const Json& token : value.as_array()) named.insert(content_of(token));
  }
  // So is a marker that the chat template writes, such as <think>.
  const Json& templates = config["chat_template"];
  const std::string written = templates.is_string() ? std::string(templates.as_string()) : templates.dump();
  const auto is_marker = [&](std::string_view token) {
    return (token.starts_with('<') || token.starts_with('[')) && token.size() > 2 &&
           written.find(token) != written.npos;
  };
  stages.added_tokens.clear();
  for (const AddedTokens::Entry& entry : engine.added_tokens().entries()) {
    if (named.erase(entry.token.content) == 0 && !entry.is_special && !is_marker(entry.token.content))
      continue;
    stages.added_tokens.push_back(entry.token);
    stages.added_tokens.back().special = entry.is_special;
    reserve(entry.token.content);
  }
  for (const std::string& token : named) {
    if (!token.empty()) add_special_token(token);
  }
  if (const Json& unknown = start.options["unk_token"]; unknown.is_string()) reserve(unknown.as_string());
  stages.post_processor = renumbered(stages.post_processor, [&](TokenId old_id) {
    const std::string token = base->id_to_token(old_id).value_or("");
    if (token.empty()) refuse_base(*base, "adds an id to each text that is no token's");
    reserve(token);
    return start.vocabulary.find(token);
  });
}

void Recipe::start_from(const TokenizerEngine& engine) {
  start = engine.model()->spec();
  // Readers number the added tokens that a vocabulary lacks from its end, which is about to move.
  for (const AddedTokens::Entry& entry : engine.added_tokens().entries()) {
    if (start.vocabulary.find(entry.token.content) == kNoToken)
      start.vocabulary.add(entry.token.content, entry.id);
  }
  if (start.vocabulary.has_shared_ids()) refuse_base(*base, "gives one id to two tokens");
  if (start.vocabulary.id_limit() != engine.id_limit())
    refuse_base(*base, "adds an id to each text that is no token's");
}

void Recipe::add_special_token(const std::string& text) {
  require(!text.empty() && utf8::is_valid(text), "a special token must be UTF-8, and not empty");
  const char32_t first = utf8::decode(text.data()).value;
  require(
      !is_byte_level || !utf8::is_one_character(text) || first < 0x80 || byte_alphabet::byte_of(first) < 0,
      quote(text) + " cannot be a special token, since that character stands for a byte");
  if (const std::string_view role = usual_role(text); !role.empty() && config[role].is_null())
    config.set(role, text);
  if (std::ranges::count(stages.added_tokens, text, &AddedToken::content) != 0) return;
  stages.added_tokens.push_back({.content = text, .special = true});
  reserve(text);
}

void Recipe::add_fallback_tokens() {
  if (is_byte_level || !start.options["byte_fallback"].bool_or(false)) return;
  for (unsigned byte = 0; byte < 256; ++byte) reserve(fallback_token(static_cast<unsigned char>(byte)));
}

void Recipe::reserve(const std::string& token) {
  if (start.vocabulary.find(token) == kNoToken) start.vocabulary.add(token, start.vocabulary.id_limit());
}

Tokenizer Recipe::finish(ModelSpec model) const {
  TokenizerSource source;
  source.config = config;
  return Tokenizer(
      std::make_shared<TokenizerEngine>(make_model(std::move(model)), stages, std::move(source)));
}

}  // namespace tokenmill::vocabulary
