#include "vocabulary/learning.h"

#include <algorithm>
#include <numeric>
#include <vector>

#include "vocabulary/alphabet.h"
#include "vocabulary/pair_merger.h"

namespace tokenmill::vocabulary {
namespace {

/// A decoder would turn such a token into one byte, whatever text it was made of.
bool looks_like_fallback(std::string_view token) {
  return token.size() == 6 && token.starts_with("<0x") && token.ends_with('>');
}

}  // namespace

Learned learn(const Recipe& recipe, std::span<const Word> words, bool are_bytes,
              const std::function<void(std::uint64_t)>& progress) {
  Learned learned{recipe.start};
  Vocabulary& tokens = learned.model.vocabulary;
  Alphabet alphabet(recipe, words, are_bytes, tokens);
  learned.unknown_characters = alphabet.unknown_count();
  const std::size_t first_missing = tokens.id_limit();
  if (first_missing >= recipe.vocab_size) return learned;
  const std::vector<Alphabet::Missing>& missing = alphabet.missing();

  const auto report = [&] { progress(tokens.id_limit()); };
  PairMerger merger(first_missing + missing.size(), recipe.vocab_size - first_missing, report);
  for (std::size_t i = 0; i < words.size(); ++i) {
    constexpr std::size_t kAhead = 8;
    if (i % 256 == 0) report();
    __builtin_prefetch(words[std::min(i + kAhead, words.size() - 1)].text.data());
    alphabet.spell(words[i].text,
                   [&](std::span<const Symbol> part) { merger.add_word(part, words[i].count); });
  }

  // By symbol. They differ only when a base lacks characters.
  std::vector<TokenId> ids(first_missing + missing.size());
  std::iota(ids.begin(), ids.end(), 0);
  const auto add_token = [&](const std::string& text) {
    const auto id = static_cast<TokenId>(tokens.id_limit());
    tokens.add(text, id);
    return id;
  };
  // Missing characters compete with the pairs, so that rare ones take no room from better tokens.
  std::vector<std::size_t> waiting(missing.size());
  std::iota(waiting.begin(), waiting.end(), 0);
  std::ranges::stable_sort(waiting, std::greater(), [&](std::size_t i) { return missing[i].worth; });
  auto next = waiting.begin();

  const bool has_fallback = !recipe.is_byte_level && learned.model.options["byte_fallback"].bool_or(false);
  const auto has_room = [&] { return tokens.id_limit() < recipe.vocab_size; };
  for (std::string joined; has_room();) {
    report();
    const std::optional<PairMerger::Pair> pair = merger.best();
    for (; next != waiting.end() && has_room() && (!pair || missing[*next].worth >= pair->count); ++next)
      ids[first_missing + *next] = add_token(missing[*next].text);
    if (!pair || !has_room()) break;
    const TokenId left = ids[pair->left];
    const TokenId right = ids[pair->right];
    joined.assign(tokens.token(left).value_or("")).append(tokens.token(right).value_or(""));
    // BPE never makes a token twice, so one that exists is special, or a base's that its merges do not reach.
    if (tokens.find(joined) != kNoToken || (has_fallback && looks_like_fallback(joined))) {
      merger.forbid();
      continue;
    }
    learned.model.merges.edit().push_back({left, right, ids.emplace_back(add_token(joined))});
    merger.merge();
  }
  return learned;
}

}  // namespace tokenmill::vocabulary
