#pragma once
// How the tokens of a configuration become added tokens and templates.

#include <string_view>

#include "tokenizer/loaders/settings.h"

namespace tokenmill {

/// Adds the listed and the special tokens as transformers' fast classes do: ids follow from the order.
void add_configured_tokens(const Settings& settings, Stages& stages);

/// The same for the classes written in Python, which keep the listed ids and never normalize a token.
/// Only in transformers 4 does a special token that is not listed keep its flags.
std::map<TokenId, AddedToken> number_python_tokens(const Settings& settings, const Vocabulary& vocabulary,
                                                   bool is_transformers4);

/// Sets the added tokens. Where their order would give other ids, they join the vocabulary.
void add_numbered_tokens(const std::map<TokenId, AddedToken>& tokens, TokenizerSpec& spec);

/// Appends T5's <extra_id_N> tokens to the additional ones, unless those have some.
void add_sentinels(std::uint64_t count, Settings& settings);
std::string sentinel(std::uint64_t number);

/// The id that a role's token, or any other token, has in the finished tokenizer.
TokenId id_in(const TokenizerSpec& spec, const Settings& settings, const std::string& role_or_token);

/// A TemplateProcessing from words such as "cls_token A sep_token B:1 sep_token:1", with their type ids.
Json make_template(std::string_view single, std::string_view pair, const Settings& settings,
                   const TokenizerSpec& spec);

/// The template that add_bos_token and add_eos_token ask for.
Json bos_eos_template(const Settings& settings, const TokenizerSpec& spec);

}  // namespace tokenmill
