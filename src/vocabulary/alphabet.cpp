#include "vocabulary/alphabet.h"

#include <algorithm>
#include <set>

#include "base/utf8.h"
#include "tokenizer/engine.h"
#include "tokenizer/text/byte_alphabet.h"

namespace tokenmill::vocabulary {
namespace {

template <typename Take>
void for_each_character(std::string_view word, bool is_bytes, const Take& take) {
  if (is_bytes) {
    for (const unsigned char byte : word) take(byte_alphabet::kChars[byte]);
    return;
  }
  for (std::size_t at = 0; at < word.size();) {
    const utf8::Char c = utf8::decode(&word[at]);
    take(c.value);
    at += c.size;
  }
}

std::string text_of(std::size_t code_point) {
  std::string text;
  utf8::append(text, static_cast<char32_t>(code_point));
  return text;
}

/// Whether a merge takes an unknown token or a fallback byte. It would no longer apply to a character that
/// gets a token, and the text could grow.
bool merges_stand_ins(const ModelSpec& model) {
  std::set<TokenId> ids;
  if (const Json& unknown = model.options["unk_token"]; unknown.is_string())
    ids.insert(model.vocabulary.find(unknown.as_string()));
  for (unsigned byte = 0; byte < 256; ++byte)
    ids.insert(model.vocabulary.find(fallback_token(static_cast<unsigned char>(byte))));
  return std::ranges::any_of(model.merges, [&](const Merge& merge) {
    return ids.contains(merge.left) || ids.contains(merge.right);
  });
}

}  // namespace

Alphabet::Alphabet(const Recipe& recipe, std::span<const Word> words, bool are_bytes, Vocabulary& tokens)
    : base_(recipe.extends ? recipe.base->engine().model().get() : nullptr), are_bytes_(are_bytes) {
  std::vector<std::uint64_t> counts(std::ranges::max(byte_alphabet::kChars) + 1);
  const bool has_all_bytes = recipe.is_byte_level && base_ == nullptr;
  for (const char32_t c : byte_alphabet::kChars) counts[c] = has_all_bytes ? 1 : 0;
  for (const Word& word : has_all_bytes&& are_bytes ? words.first(0) : words) {
    for_each_character(word.text, are_bytes, [&](char32_t c) {
      if (c >= counts.size()) counts.resize(c + 1);
      counts[c] += word.count;
    });
  }
  symbols_.assign(counts.size(), kNoToken);
  for (std::size_t c = 0; c < counts.size(); ++c) {
    if (counts[c] == 0) continue;
    const std::string text = text_of(c);
    if (base_ == nullptr && tokens.find(text) == kNoToken) tokens.add(text, tokens.id_limit());
    symbols_[c] = (base_ != nullptr ? base_->vocabulary() : tokens).find(text);
  }
  first_missing_ = static_cast<Symbol>(tokens.id_limit());
  if (base_ != nullptr) find_missing(counts, tokens);
}

// A token for a character must not make any text longer. It would where the base drops the character, or
// fuses a run of such into one unknown token.
void Alphabet::find_missing(std::span<const std::uint64_t> counts, const Vocabulary& tokens) {
  const Json& options = base_->spec().options;
  const bool has_own_unknown = options["unk_token"].is_string() && !options["fuse_unk"].bool_or(false);
  const bool may_add = !merges_stand_ins(base_->spec());
  const auto has_fallback = [&](unsigned char byte) {
    return options["byte_fallback"].bool_or(false) &&
           base_->vocabulary().find(fallback_token(byte)) != kNoToken;
  };
  for (std::size_t c = 0; c < counts.size(); ++c) {
    if (counts[c] == 0 || symbols_[c] != kNoToken) continue;
    const std::string text = text_of(c);
    const bool falls_back = std::ranges::all_of(text, has_fallback);
    const std::uint64_t worth = counts[c] * (falls_back ? text.size() - 1 : has_own_unknown ? 1 : 0);
    if (may_add && worth != 0 && tokens.find(text) == kNoToken) {
      symbols_[c] = first_missing_ + static_cast<Symbol>(missing_.size());
      missing_.push_back({text, worth});
    } else if (!falls_back) {
      unknown_count_ += counts[c];
    }
  }
}

void Alphabet::spell(std::string_view word, FunctionRef<void(std::span<const Symbol>)> take) {
  if (base_ != nullptr) return spell_by_base(are_bytes_ ? byte_alphabet::spell(word) : word, take);
  Symbol* const first = spelled_.prepare(word.size());
  Symbol* end = first;
  for_each_character(word, are_bytes_, [&](char32_t c) { *end++ = symbols_[c]; });
  take({first, end});
}

void Alphabet::spell_by_base(std::string_view word, FunctionRef<void(std::span<const Symbol>)> take) {
  spelled_.clear();
  std::size_t done = 0;
  const auto encode_up_to = [&](std::size_t end) {
    if (done != end) base_->encode(word.substr(done, end - done), spelled_, nullptr);
  };
  for (std::size_t at = 0; at < word.size();) {
    const utf8::Char c = utf8::decode(&word[at]);
    at += c.size;
    const Symbol symbol = symbols_[c.value];
    if (symbol < first_missing_) continue;
    encode_up_to(at - c.size);
    done = at;
    if (symbol != kNoToken) {
      spelled_.push_back(symbol);
    } else {
      take(spelled_.span());
      spelled_.clear();
    }
  }
  encode_up_to(word.size());
  take(spelled_.span());
}

}  // namespace tokenmill::vocabulary
