#include "tokenizer/decoders/decoder.h"

#include <algorithm>
#include <cstring>

#include "base/utf8.h"
#include "tokenizer/text/byte_alphabet.h"

namespace tokenmill {

using Kind = DecoderStep::Kind;

Decoder::Decoder(const Json& json, const Vocabulary& vocabulary, const AddedTokens& added)
    : vocabulary_(vocabulary), added_(added), steps_(parse_decoder(json)) {
  std::size_t at = 0;
  const auto take = [&](Kind kind) {
    if (at == steps_.size() || steps_[at].kind != kind) return false;
    ++at;
    return true;
  };
  while (take(Kind::each_token) || take(Kind::strip_start)) ++token_steps_;
  if (take(Kind::byte_level) || take(Kind::byte_fallback)) byte_step_ = steps_[at - 1].kind;
  strips_start_ = take(Kind::fuse) && take(Kind::strip_start);
  fits_table_ = at == steps_.size();
}

std::optional<std::string_view> Decoder::token(TokenId id) const {
  if (const AddedTokens::Entry* entry = added_.find(id)) return entry->text;
  return vocabulary_.token(id);
}

// The reference asks by text, so a special token that normalization changes is never skipped.
bool Decoder::is_special(std::string_view token) const {
  const AddedTokens::Entry* entry = added_.find(token);
  return entry != nullptr && entry->is_special;
}

bool Decoder::is_kept(TokenId id, bool skip_special_tokens) const {
  const std::optional<std::string_view> text = token(id);
  return text && !(skip_special_tokens && is_special(*text));
}

std::string Decoder::join(std::vector<std::string> tokens) const {
  for (const DecoderStep& step : steps_) step.apply(tokens);
  std::string text;
  for (const std::string& part : tokens) text += part;
  return text;
}

std::string Decoder::bytes_of(std::string_view token, bool is_first) const {
  std::string text(token);
  if (token_steps_ != 0) {
    thread_local std::vector<std::string> tokens;
    tokens.assign(is_first ? 1 : 2, "");
    tokens.back() = std::move(text);
    for (std::size_t i = 0; i < token_steps_; ++i) steps_[i].apply(tokens);
    text = std::move(tokens.back());
  }
  if (byte_step_ == Kind::byte_level) return byte_alphabet::read(text).value_or(text);
  const std::optional<char> byte = byte_step_ == Kind::byte_fallback ? fallback_byte(text) : std::nullopt;
  return byte ? std::string(1, *byte) : text;
}

void Decoder::fill_table() const {
  const auto added = added_.entries();
  table_.assign(std::max<std::size_t>(vocabulary_.id_limit(), added.empty() ? 0 : added.back().id + 1),
                Entry{});
  for (TokenId id = 0; id < table_.size(); ++id) {
    const std::optional<std::string_view> text = token(id);
    if (!text) continue;
    std::string bytes = bytes_of(*text, false);
    Entry& entry = table_[id];
    // An empty token ends a run of fallback bytes, which a check of the whole text would not see.
    if (bytes.empty() && byte_step_ == Kind::byte_fallback) return table_.clear();
    if (bytes.size() > Entry::kSize) {
      const std::size_t index = long_texts_.size();
      std::memcpy(entry.bytes, &index, sizeof index);
      entry.tag = Entry::kLong;
      long_texts_.push_back(std::move(bytes));
    } else {
      entry.tag = static_cast<std::uint8_t>(bytes.copy(entry.bytes, Entry::kSize));
    }
  }
  // A special token that the vocabulary has twice is skipped under both ids.
  for (TokenId id = 0; vocabulary_.size() < vocabulary_.id_limit() && id < table_.size(); ++id) {
    if (token(id) && !is_kept(id, true)) table_[id].tag |= Entry::kSpecial;
  }
  for (const AddedTokens::Entry& entry : added) {
    if (is_special(entry.text)) table_[entry.id].tag |= Entry::kSpecial;
  }
}

std::vector<std::string_view> Decoder::bytes_by_id() const {
  if (!fits_table_) return {};
  std::call_once(filled_, [this] { fill_table(); });
  std::vector<std::string_view> all;
  all.reserve(table_.size());
  for (const Entry& entry : table_) {
    std::size_t index = 0;
    std::memcpy(&index, entry.bytes, sizeof index);
    all.push_back((entry.tag & Entry::kLong) != 0 ? long_texts_[index]
                                                  : std::string_view(entry.bytes, entry.tag & Entry::kSize));
  }
  return all;
}

void Decoder::append_entries(std::span<const TokenId> ids, Buffer<char>& text,
                             bool skip_special_tokens) const {
  constexpr std::size_t kBatch = 1024;
  const std::span<const Entry> table = table_;
  const std::uint8_t skipped = skip_special_tokens ? Entry::kSpecial : 0;
  for (std::size_t first = 0; first < ids.size(); first += kBatch) {
    char* out = text.prepare(kBatch * sizeof(Entry));
    for (const TokenId id : ids.subspan(first, std::min(kBatch, ids.size() - first))) {
      if (id >= table.size()) continue;
      const Entry& entry = table[id];
      if ((entry.tag & (Entry::kLong | skipped)) == 0) [[likely]] {
        const std::size_t size = entry.tag & Entry::kSize;
        std::memcpy(out, &entry, sizeof entry);
        out += size;
      } else if ((entry.tag & skipped) == 0) {
        std::size_t index = 0;
        std::memcpy(&index, entry.bytes, sizeof index);
        text.commit(out);
        text.append(long_texts_[index]);
        out = text.prepare(kBatch * sizeof(Entry));
      }
    }
    text.commit(out);
  }
}

bool Decoder::decode_by_table(std::span<const TokenId> ids, Buffer<char>& text,
                              bool skip_special_tokens) const {
  std::call_once(filled_, [this] { fill_table(); });
  if (table_.empty()) return false;
  const std::size_t start = text.size();
  if (token_steps_ != 0) {
    while (!ids.empty() && !is_kept(ids[0], skip_special_tokens)) ids = ids.subspan(1);
    if (ids.empty()) return true;
    text.append(bytes_of(*token(ids[0]), true));
    ids = ids.subspan(1);
  }
  append_entries(ids, text, skip_special_tokens);
  const std::string_view bytes = text.view().substr(start);
  if (byte_step_ != Kind::other && !utf8::is_valid(bytes)) {
    const std::string mended = utf8::replace_invalid(bytes);
    text.resize(start);
    if (byte_step_ == Kind::byte_fallback) return false;
    text.append(mended);
  }
  if (strips_start_ && text.size() > start) {
    std::vector<std::string> first{std::string(&text[start], utf8::decode(&text[start]).size)};
    const std::size_t size = first[0].size();
    steps_.back().apply(first);
    if (first[0].empty())
      text.commit(std::copy(text.begin() + start + size, text.end(), text.begin() + start));
  }
  return true;
}

void Decoder::decode(std::span<const TokenId> ids, Buffer<char>& text, bool skip_special_tokens) const {
  if (fits_table_ && decode_by_table(ids, text, skip_special_tokens)) return;
  std::vector<std::string> tokens;
  for (const TokenId id : ids) {
    if (is_kept(id, skip_special_tokens)) tokens.emplace_back(*token(id));
  }
  text.append(join(std::move(tokens)));
}

}  // namespace tokenmill
