#include "encoders/chat/placed_tokens.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "base/printable.h"
#include "base/scratch.h"
#include "base/text.h"
#include "base/utf8.h"
#include "tokenizer/text/byte_alphabet.h"
#include "unicode/whitespace.h"

namespace tokenmill::chat {
namespace {

void append_spelling(std::string_view token, bool is_byte_level, std::string& out) {
  if (!is_byte_level && token.size() == 6 && token.starts_with("<0x") && token.ends_with('>') &&
      token.find_first_not_of("0123456789ABCDEF", 3) == 5) {
    out += from_hex(ascii_lower(token.substr(3, 2)));
    return;
  }
  for (std::size_t at = 0; at < token.size();) {
    const auto [c, size] = utf8::decode(&token[at]);
    if (is_byte_level && size > 1) {
      out += static_cast<char>(byte_alphabet::byte_of(c));
    } else if (size == 1 || c == U'▁') {
      out += size == 1 ? token[at] : ' ';
    } else {
      out += token.substr(at, size);
    }
    at += size;
  }
}

/// Most tokens fit one word, which saves a call to memcmp. A word may be read at `start`. False for all
/// others.
bool starts_with_short(std::string_view text, std::string_view start) {
  std::uint64_t one = 0;
  std::uint64_t other = 0;
  if (start.empty() || start.size() > sizeof(one) || text.size() < sizeof(one)) return false;
  std::memcpy(&one, text.data(), sizeof(one));
  std::memcpy(&other, start.data(), sizeof(other));
  static_assert(std::endian::native == std::endian::little);
  return (one ^ other) << 8 * (sizeof(one) - start.size()) == 0;
}

bool is_in_data(const TracedChat& chat, const Range& place) {
  const auto next = std::ranges::upper_bound(chat.data, place.begin, {}, &Range::end);
  return next != chat.data.end() && next->begin < place.end;
}

}  // namespace

Range PlacedTokens::covering(Range bytes) const {
  const auto first = std::ranges::upper_bound(places, bytes.begin, {}, &Range::end);
  const auto last =
      bytes.empty() ? first : std::ranges::lower_bound(first, places.end(), bytes.end, {}, &Range::begin);
  return {static_cast<std::size_t>(first - places.begin()), static_cast<std::size_t>(last - places.begin())};
}

TokenPlacer::TokenPlacer(Tokenizer tokenizer, ControlTokens control)
    : tokenizer_(std::move(tokenizer)), control_(std::move(control)), is_added_(tokenizer_.id_limit()) {
  const TokenizerEngine& engine = tokenizer_.engine();
  // A wrong guess costs only time, since spellings are compared with the text.
  const bool is_byte_level = engine.stages().pre_tokenizer.dump().find("ByteLevel") != std::string::npos;
  std::span<const AddedTokens::Entry> added = engine.added_tokens().entries();
  starts_.push_back(0);
  for (TokenId id = 0; id < engine.id_limit(); ++id) {
    if (!added.empty() && added[0].id == id) {
      spellings_ += added[0].token.content;
      is_added_[id] = true;
      added = added.subspan(1);
    } else {
      append_spelling(engine.model()->vocabulary().token(id).value_or(""), is_byte_level, spellings_);
    }
    starts_.push_back(static_cast<std::uint32_t>(spellings_.size()));
  }
  spellings_.append(sizeof(std::uint64_t), '\0');
}

bool TokenPlacer::place_by_spelling(std::string_view text, std::size_t at, std::span<const TokenId> ids,
                                    Range* places) const {
  for (const TokenId id : ids) {
    std::string_view spelling(spellings_.data() + starts_[id], starts_[id + 1] - starts_[id]);
    if (starts_with_short(text.substr(at), spelling)) {
      *places++ = {at, at + spelling.size()};
      at += spelling.size();
      continue;
    }
    // The space that some tokenizers put before a text belongs to its first character.
    if (spelling.starts_with(' ') && !text.substr(at).starts_with(' ')) spelling.remove_prefix(1);
    if (!text.substr(at).starts_with(spelling)) return false;
    *places++ = {at, at + std::max<std::size_t>(spelling.size(), 1)};
    at += spelling.size();
  }
  return at == text.size();
}

void TokenPlacer::place_by_trace(std::string_view text, std::size_t at, const EncodeOptions& options,
                                 Range* places) const {
  std::vector<std::size_t> characters;
  for (std::size_t i = at; i <= text.size(); ++i) {
    if (i == text.size() || !utf8::is_continuation(text[i])) characters.push_back(i);
  }
  const TokenizerEngine& engine = tokenizer_.engine();
  for (const TracedToken& token : engine.trace(text.substr(at), options)) {
    Range place{characters[token.begin], characters[token.end]};
    // A header's token may swallow the blanks that an answer starts with, and is no part of it for that.
    if (engine.added_tokens().find(token.id) != nullptr) {
      const std::size_t begin = unicode::skip_whitespace(text, place.begin);
      if (begin < place.end) place = {begin, unicode::skip_whitespace_back(text, place.end, begin)};
    }
    *places++ = place;
  }
}

void TokenPlacer::append(std::string_view text, Range part, const EncodeOptions& options,
                         PlacedTokens& tokens) const {
  text = text.substr(0, part.end);
  Scratch<TokenId> ids;
  tokenizer_.engine().encode(text.substr(part.begin), *ids, options);
  const std::size_t first = tokens.ids.size();
  tokens.ids.insert(tokens.ids.end(), ids->begin(), ids->end());
  tokens.places.resize(tokens.ids.size());
  if (!place_by_spelling(text, part.begin, ids->span(), tokens.places.data() + first))
    place_by_trace(text, part.begin, options, tokens.places.data() + first);
}

const AddedTokens::Entry* TokenPlacer::spelled_token(const PlacedTokens& tokens, std::size_t position) const {
  const TokenId id = tokens.ids[position];
  const Range& place = tokens.places[position];
  if (!is_added_[id] || place.end - place.begin < starts_[id + 1] - starts_[id]) return nullptr;
  return tokenizer_.engine().added_tokens().find(id);
}

/// The other added tokens stay, and each stretch between them that holds a control token is encoded again.
PlacedTokens TokenPlacer::with_plain_data(const TracedChat& chat, const PlacedTokens& tokens) const {
  PlacedTokens plain;
  plain.markers_in_data = tokens.markers_in_data;
  plain.controls_in_data = tokens.controls_in_data;
  const auto keep = [&](std::size_t begin, std::size_t end) {
    plain.ids.insert(plain.ids.end(), tokens.ids.data() + begin, tokens.ids.data() + end);
    plain.places.insert(plain.places.end(), tokens.places.data() + begin, tokens.places.data() + end);
  };
  // The stretch's first token and first byte.
  std::size_t first = 0;
  std::size_t begin = 0;
  bool holds_control = false;
  for (std::size_t i = 0; i <= tokens.ids.size(); ++i) {
    const bool is_end = i == tokens.ids.size();
    const AddedTokens::Entry* entry = is_end ? nullptr : spelled_token(tokens, i);
    const bool is_spelled_control =
        entry != nullptr && control_.has(entry->id) && is_in_data(chat, tokens.places[i]);
    holds_control |= is_spelled_control;
    if (!is_end && (entry == nullptr || is_spelled_control)) continue;
    if (std::exchange(holds_control, false)) {
      std::size_t end = is_end ? chat.text.size() : tokens.places[i].begin;
      if (!is_end && entry->token.lstrip) end = unicode::skip_whitespace_back(chat.text, end, begin);
      const std::size_t done = plain.ids.size();
      append(chat.text, {begin, end}, {.follows_token = first != 0, .split_added_tokens = true}, plain);
      for (std::size_t made = done; made < plain.ids.size(); ++made) {
        if (!control_.has(plain.ids[made]) || spelled_token(plain, made) == nullptr) continue;
        throw BadRecord("control_token",
                        "a message spells " + quote(*tokenizer_.id_to_token(plain.ids[made])) +
                            ", which this tokenizer cannot encode as ordinary text",
                        "Take it out, let it have its id with ‹--no-split-special-tokens›");
      }
    } else {
      keep(first, i);
    }
    if (is_end) break;
    keep(i, i + 1);
    first = i + 1;
    begin = entry->token.rstrip ? unicode::skip_whitespace(chat.text, tokens.places[i].end)
                                : tokens.places[i].end;
  }
  return plain;
}

PlacedTokens TokenPlacer::encode(const TracedChat& chat) const {
  PlacedTokens tokens;
  append(chat.text, {0, chat.text.size()}, {}, tokens);
  for (std::size_t i = 0; i < tokens.ids.size(); ++i) {
    if (!is_added_[tokens.ids[i]] || !is_in_data(chat, tokens.places[i])) continue;
    const AddedTokens::Entry* entry = spelled_token(tokens, i);
    if (entry == nullptr) continue;
    tokens.controls_in_data += control_.has(entry->id) ? 1 : 0;
    tokens.markers_in_data += entry->is_special && !control_.has(entry->id) ? 1 : 0;
  }
  return tokens.controls_in_data != 0 ? with_plain_data(chat, tokens) : std::move(tokens);
}

}  // namespace tokenmill::chat
