#include "tokenizer/added_tokens.h"

#include <algorithm>

#include "base/printable.h"
#include "tokenizer/refusal.h"
#include "unicode/whitespace.h"

namespace tokenmill {
namespace {

bool touches_word(std::string_view text, std::size_t begin, std::size_t end) {
  const auto is_word = [&](std::size_t at) {
    return unicode::has(utf8::decode(&text[at]).value, unicode::Flag::word);
  };
  return (begin > 0 && is_word(utf8::previous(text, begin))) || (end < text.size() && is_word(end));
}

std::string normalize(std::span<const Step> normalizer, std::string_view content) {
  std::string result;
  run_steps(normalizer, Text{content}, [&](const Text& text) { result = text.bytes; });
  if (result.empty()) refuse("the added token " + quote(content) + ", which normalizes to nothing,");
  return result;
}

}  // namespace

AddedTokens::AddedTokens(std::span<const AddedToken> tokens, const Model& model,
                         std::span<const Step> normalizer) {
  std::map<TokenId, Entry> by_id;
  auto next_id = static_cast<TokenId>(model.size());
  for (const AddedToken& token : tokens) {
    if (token.content.empty()) continue;
    const auto [known, is_new] = ids_.emplace(token.content, model.vocabulary().find(token.content));
    TokenId& id = known->second;
    if (id == kNoToken) id = next_id++;
    if (id >= kIdLimit) refuse("a vocabulary of more than 2,097,152 ids");
    const bool is_special = token.special || (!is_new && by_id[id].is_special);
    by_id[id] = {token, id, token.normalized ? normalize(normalizer, token.content) : token.content,
                 is_special};
  }
  for (auto& [id, entry] : by_id) entries_.push_back(std::move(entry));
  finders_[0] = make_finder(false);
  finders_[1] = make_finder(true);
}

AddedTokens::Finder AddedTokens::make_finder(bool normalized) const {
  Finder finder;
  std::vector<Trie::Key> keys;
  for (std::uint32_t i = 0; i < entries_.size(); ++i) {
    const std::string& text = entries_[i].text;
    if (entries_[i].token.normalized != normalized) continue;
    keys.push_back({text, i});
    finder.first_bytes.add(text[0]);
    if (text.size() == 1) finder.second_bytes = simd::ByteSet::range(0, 0xFF);
    finder.second_bytes.add(text[1]);
  }
  finder.has_any = !keys.empty();
  finder.trie = Trie(keys);
  for (const Trie::Key& key : keys) {
    // The reference's choice between them changes from run to run.
    if (finder.trie.longest_prefix(key.text).value != key.value) {
      refuse("a second added token that normalizes to " + quote(key.text));
    }
  }
  return finder;
}

Trie::Match AddedTokens::Finder::next(std::string_view text, std::size_t& at) const {
  for (; has_any && (at = simd::find_pair(text, at, first_bytes, second_bytes)) != text.size(); ++at) {
    if (const Trie::Match match = trie.longest_prefix(text.substr(at)); match.size != 0) return match;
  }
  return {};
}

bool AddedTokens::occur_in(std::string_view text) const {
  return std::ranges::any_of(finders_, [&](const Finder& finder) {
    std::size_t at = 0;
    return finder.next(text, at).size != 0;
  });
}

void AddedTokens::split(Round round, const Text& text, bool skip_special, OnText on_text,
                        OnToken on_token) const {
  const Finder& finder = finders_[static_cast<int>(round)];
  const std::string_view bytes = text.bytes;
  std::size_t done = 0;
  for (std::size_t at = 0;;) {
    const Trie::Match match = finder.next(bytes, at);
    if (match.size == 0) break;
    // The search goes on behind the match, whether it is rejected or takes more whitespace.
    std::size_t begin = std::exchange(at, at + match.size);
    const Entry& entry = entries_[match.value];
    if (skip_special && entry.is_special) continue;
    if (entry.token.single_word && touches_word(bytes, begin, at)) continue;
    if (entry.token.lstrip) begin = std::max(unicode::skip_whitespace_back(bytes, begin, done), done);
    const std::size_t end = entry.token.rstrip ? unicode::skip_whitespace(bytes, std::max(at, done)) : at;
    if (begin >= end) continue;
    if (done < begin) on_text(text.slice(done, begin));
    on_token(entry, text.slice(begin, end));
    done = end;
  }
  if (done < bytes.size()) on_text(text.slice(done, bytes.size()));
}

const AddedTokens::Entry* AddedTokens::find(std::string_view content) const {
  const auto known = ids_.find(content);
  return known == ids_.end() ? nullptr : find(known->second);
}

const AddedTokens::Entry* AddedTokens::find(TokenId id) const {
  const auto entry = std::ranges::lower_bound(entries_, id, {}, &Entry::id);
  return entry == entries_.end() || entry->id != id ? nullptr : &*entry;
}

}  // namespace tokenmill
