#include "encoders/protein/residue_table.h"

#include <algorithm>
#include <string>

#include "base/ascii.h"
#include "encoders/protein/upper_case.h"
#include "tokenizer/token_roles.h"

namespace tokenmill {

ResidueTable::ResidueTable(const TokenizerEngine& engine) {
  ids_.fill(kNoToken);
  const std::optional<TokenId> unknown = unknown_id(engine);
  Buffer<TokenId> ids;
  for (char symbol = '!'; symbol <= '~'; ++symbol) {
    const std::string upper(1, to_ascii_upper(symbol));
    // A vocabulary without an unknown token throws for a symbol that it lacks.
    if (!unknown && !engine.token_to_id(upper)) continue;
    ids.clear();
    engine.encode(upper, ids);
    if (ids.size() == 1 && ids[0] != unknown) ids_[static_cast<unsigned char>(symbol)] = ids[0];
  }
  agrees_ = ignores_neighbours(engine);
}

bool ResidueTable::encode(std::string_view symbols, Buffer<TokenId>& ids) const {
  TokenId* __restrict out = ids.prepare(symbols.size());
  TokenId all_bits = 0;
  for (const char symbol : symbols) all_bits |= * out++ = (*this)[symbol];
  if (all_bits == kNoToken) return false;
  ids.commit(out);
  return true;
}

bool ResidueTable::ignores_neighbours(const TokenizerEngine& engine) const {
  const auto is_symbol = [this](char c) { return c == to_ascii_upper(c) && (*this)[c] != kNoToken; };
  bool differs = !engine.stages().normalizer.is_null() || !engine.stages().input_normalizer.is_null();
  const auto check = [&](std::string_view token, TokenId /*id*/) {
    differs |= token.size() > 1 && std::ranges::all_of(token, is_symbol);
  };
  engine.model()->vocabulary().for_each(check);
  for (const AddedTokens::Entry& added : engine.added_tokens().entries()) check(added.text, added.id);
  if (differs) return false;

  // With no token for two symbols, what is left are markers of a word's start or end, and whole unknown
  // words.
  std::string pairs;
  for (char first = '!'; first <= '~'; ++first) {
    for (char second = '!'; second <= '~' && is_symbol(first); ++second) {
      if (is_symbol(second)) pairs += {first, second};
    }
  }
  if (!unknown_id(engine) && engine.model()->spec().options["type"] != Json("BPE")) return false;
  Buffer<TokenId> own;
  Buffer<TokenId> expected;
  engine.encode(pairs, expected);
  return encode(pairs, own) && std::ranges::equal(own, expected);
}

}  // namespace tokenmill
