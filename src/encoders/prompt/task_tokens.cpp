#include "encoders/prompt/task_tokens.h"

#include <algorithm>
#include <optional>
#include <stdexcept>

#include "base/printable.h"
#include "records/record.h"
#include "tokenizer/engine.h"
#include "tokenizer/saving/changes.h"
#include "tokenmill/error.h"

namespace tokenmill {
namespace {

/// Each candidate is a role in the configuration or, for files that name no roles, a token.
Json first_known(const TokenizerEngine& engine, std::initializer_list<std::string_view> candidates) {
  for (const std::string_view candidate : candidates) {
    const Json& role = engine.source().config[candidate];
    if (role.is_string() && engine.token_to_id(role.as_string())) return role;
    if (engine.added_tokens().find(candidate) != nullptr) return candidate;
  }
  return {};
}

}  // namespace

std::size_t find_task_token(std::string_view text) {
  std::size_t at = text.find('[');
  while (at != text.npos && std::ranges::count(kTaskTokens, text.substr(at, kKeyToken.size())) == 0)
    at = text.find('[', at + 1);
  return at;
}

bool slots_take_whitespace(const Tokenizer& tokenizer) {
  const AddedTokens::Entry* entry = tokenizer.engine().added_tokens().find(kPromptToken);
  return entry != nullptr && entry->token.lstrip && entry->token.rstrip;
}

Tokenizer with_task_tokens(const Tokenizer& tokenizer, const PromptOptions& options) {
  if (options.task_token_order != "PTKY" && options.task_token_order != "KTPY") {
    throw std::invalid_argument("the order of the task tokens must be PTKY or KTPY, not " +
                                quote(options.task_token_order));
  }
  const TokenizerEngine& engine = tokenizer.engine();
  Json added;
  const Json& listed = engine.source().config["extra_special_tokens"];
  Json::Array extra = listed.is_array() ? listed.as_array() : Json::Array();
  const bool strips = slots_take_whitespace(tokenizer);
  for (const char letter : options.task_token_order) {
    const Json token(std::string{'[', letter, ']'});
    added.push_back(Json::object({{"content", token},
                                  {"single_word", false},
                                  {"lstrip", strips},
                                  {"rstrip", strips},
                                  {"normalized", false},
                                  {"special", true}}));
    if (std::ranges::count(extra, token) == 0) extra.push_back(token);
  }
  // add_task_tokens() in Python makes the same choices.
  Json config = Json::object(
      {{"extra_special_tokens", std::move(extra)},
       {"pad_token", first_known(engine, {"pad_token", "[PAD]", "<pad>", "eos_token", "<|endoftext|>"})},
       {"mask_token",
        first_known(engine, {"mask_token", "[MASK]", "<mask>", "unk_token", "eos_token", "<|endoftext|>"})}});
  if (config["mask_token"].is_null()) {
    throw TokenizerError(printable(tokenizer.name()) + " has no mask, unknown or EOS token to put at [P]",
                         "Give the model's folder or hub id, or set mask_token on the tokenizer in Python.");
  }
  Json changes = Json::object({{"added_tokens", std::move(added)}});
  // As add_prefix_space=True does for GPT-2's and RoBERTa's fast tokenizers.
  if (Json stage = engine.stages().pre_tokenizer;
      options.prefix_space && engine.source().use_fast && stage["type"] == Json("ByteLevel")) {
    stage.set("add_prefix_space", true);
    changes.set("pre_tokenizer", std::move(stage));
    config.set("add_prefix_space", true);
  }
  changes.set("config", std::move(config));
  return engine.variant(changes.dump(), [&] { return with_changes(tokenizer, changes); });
}

SlotIds::SlotIds(const Tokenizer& tokenizer) {
  for (const std::string_view token : kTaskTokens) {
    const AddedTokens::Entry* entry = tokenizer.engine().added_tokens().find(token);
    if (entry == nullptr) continue;
    ids_.emplace_back(entry->id, token);
    lowest_ = std::min(lowest_, entry->id);
  }
}

void SlotIds::check_absent(std::span<const TokenId> text_ids) const {
  for (const TokenId id : text_ids) {
    if (id < lowest_) continue;
    for (const auto& [slot, token] : ids_) {
      if (id != slot) continue;
      throw BadRecord("slot_in_text", "the row's text would make the slot " + std::string(token),
                      "Take the brackets off it");
    }
  }
}

}  // namespace tokenmill
