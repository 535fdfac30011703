#include "search/spellings.h"

#include <algorithm>

#include "base/text.h"
#include "tokenizer/token_roles.h"

namespace tokenmill {

std::vector<std::string> spellings_of(std::string_view phrase, const TokenizerEngine& engine) {
  std::vector<std::string> spellings{std::string(phrase)};
  const std::string_view words = trim(phrase);
  if (words.empty()) return spellings;

  Buffer<TokenId> ids;
  engine.encode(words, ids);
  const auto unknown = std::ranges::count(ids, model_unknown_id(engine).value_or(kNoToken));
  Buffer<char> text;
  for (const TokenId id : ids) {
    if (id != model_unknown_id(engine)) engine.decode({&id, 1}, text);
  }
  // Unknown tokens stand for any text, so a phrase that has little else would be found where it never was.
  if (trim(text.view()).size() <= 4 * static_cast<std::size_t>(unknown)) return spellings;

  // Tokenizers add and drop blanks at a text's ends, so a letter stands in for the phrase's neighbours.
  const std::string before = words.begin() != phrase.begin() ? "a" : "";
  const std::string after = words.end() != phrase.end() ? "a" : "";
  ids.clear();
  text.clear();
  engine.encode(before + std::string(phrase) + after, ids);
  engine.decode(ids.span(), text);
  std::string_view stored = trim(text.view());
  if (!stored.starts_with(before) || !stored.substr(before.size()).ends_with(after)) return spellings;
  stored = stored.substr(before.size(), stored.size() - before.size() - after.size());
  if (!trim(stored).empty() && stored.find(phrase) == stored.npos) spellings.emplace_back(stored);
  return spellings;
}

}  // namespace tokenmill
