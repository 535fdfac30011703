#include "search/row_filter.h"

#include <algorithm>
#include <bit>
#include <type_traits>

#include "base/text.h"
#include "base/utf8.h"
#include "search/coverage.h"
#include "store/dtype.h"
#include "store/residue_text.h"

namespace tokenmill {
namespace {

/// U+FFFD may stand for bytes that form no character, so the key is from the longest stretch without one.
std::string_view key_in(std::string_view phrase) {
  std::string_view longest;
  for (std::size_t begin = 0; begin < phrase.size();) {
    const std::size_t end = std::min(phrase.find(utf8::kReplacement, begin), phrase.size());
    if (end - begin > longest.size()) longest = phrase.substr(begin, end - begin);
    begin = end + utf8::kReplacement.size();
  }
  return longest.substr(0, kMaxKeyBytes);
}

/// Most comparisons fail at once, long before a call of memcmp would return.
template <typename Iterator>
bool agree(const Iterator& begin, const Iterator& end, const Iterator& other) {
  return std::mismatch(begin, end, other).first == end;
}

}  // namespace

RowFilter::RowFilter(std::span<const std::string> phrases, const TokenizerEngine& engine, Decoding decoding,
                     std::span<const TokenId> sample, std::size_t added)
    : engine_(engine), first_tokens_(decoding == Decoding::text ? added + 1 : 0) {
  if (std::ranges::any_of(phrases, &std::string_view::empty, key_in)) return;
  decoding == Decoding::text ? void(bytes_ = engine.decoder().bytes_by_id()) : spell_residues();
  if (bytes_.empty()) return;
  starts_ = std::vector<std::atomic<Start>>(bytes_.size());
  // An id that the tokenizer lacks is for the decoder to report.
  is_wanted_.assign(std::max<std::size_t>(std::bit_ceil(bytes_.size()), 1 << 16), 1);
  std::fill_n(is_wanted_.begin(), bytes_.size(), 0);
  for (const std::string& phrase : phrases)
    add_key(decoding == Decoding::text ? std::string(key_in(phrase)) : ascii_lower(key_in(phrase)), sample);
}

/// In one case, since another column has each residue's own.
void RowFilter::spell_residues() {
  const ResidueSpeller speller(engine_);
  Buffer<char> text;
  for (TokenId id = 0; id < engine_.id_limit(); ++id, text.clear()) {
    speller.append({&id, 1}, "", text);
    residues_.push_back(ascii_lower(text.view()));
  }
  bytes_.assign(residues_.begin(), residues_.end());
}

void RowFilter::add_key(std::string text, std::span<const TokenId> sample) {
  const std::vector<std::uint64_t> covered = coverage_of(bytes_, text);
  const KeyRange range = cheapest_range(covered, text.size(), sample);
  // A token without bytes may stand among the others, where the stride lands.
  for (std::size_t id = 0; id < covered.size(); ++id)
    is_wanted_[id] |= (covered[id] & range.mask()) != 0 || bytes_[id].empty();
  stride_ = std::min(stride_, range.min_tokens);
  keys_.push_back({std::move(text), range.first, range.last});
}

/// A text's first token usually just loses its space, but WordPiece's "##ing" keeps its prefix there.
bool RowFilter::starts_as_usual(TokenId id) const {
  if (id >= starts_.size()) return false;
  Start start = starts_[id].load(std::memory_order_relaxed);
  if (start == Start::not_known) {
    const std::optional<std::string_view> token = engine_.decoder().token(id);
    const bool is_usual = token && bytes_[id].ends_with(engine_.decoder().bytes_of(*token, true));
    starts_[id].store(start = is_usual ? Start::usual : Start::unusual, std::memory_order_relaxed);
  }
  return start == Start::usual;
}

template <typename T>
bool RowFilter::may_hold_at(std::span<const T> ids, std::size_t position) const {
  const auto bytes_at = [&](std::size_t i) {
    const auto id = static_cast<TokenId>(+ids[i]);
    return id < bytes_.size() ? bytes_[id] : std::string_view();
  };
  const auto goes_on = [&](std::string_view rest, std::string_view token) {
    for (std::size_t i = position; rest.size() > token.size(); token = bytes_at(i)) {
      if (!agree(token.begin(), token.end(), rest.begin()) || ++i == ids.size()) return false;
      rest.remove_prefix(token.size());
    }
    return token.starts_with(rest);
  };
  const auto goes_back = [&](std::string_view rest, std::string_view token) {
    for (std::size_t i = position; rest.size() > token.size(); token = bytes_at(i)) {
      if (!agree(token.rbegin(), token.rend(), rest.rbegin()) || i-- == 0) return false;
      rest.remove_suffix(token.size());
    }
    return token.ends_with(rest);
  };
  const std::string_view token = bytes_at(position);
  if (token.empty()) return true;
  for (const Key& key : keys_) {
    const std::string_view text = key.text;
    const auto fits = [&](std::size_t in_key, std::size_t in_token) {
      return text[in_key] == token[in_token] && goes_on(text.substr(in_key), token.substr(in_token)) &&
             goes_back(text.substr(0, in_key), token.substr(0, in_token));
    };
    // The token covers the first of the bytes, or it starts at another.
    for (std::size_t i = 0; i < token.size(); ++i) {
      if (fits(key.first, i)) return true;
    }
    for (std::size_t i = key.first + 1; i <= key.last; ++i) {
      if (fits(i, 0)) return true;
    }
  }
  return false;
}

template <std::size_t kStride, typename T>
bool RowFilter::scan(std::span<const T> ids) const {
  for (const T id : ids.first(std::min(first_tokens_, ids.size()))) {
    if (!starts_as_usual(static_cast<TokenId>(id))) return true;
  }
  constexpr std::size_t kGroup = 16;
  const std::uint8_t* const is_wanted = is_wanted_.data();
  const std::size_t mask = sizeof(T) <= 2 ? UINT16_MAX : is_wanted_.size() - 1;
  const auto wanted_at = [&](std::size_t i) { return is_wanted[static_cast<TokenId>(ids[i]) & mask]; };
  for (std::size_t first = 0, end = 0; first < ids.size(); first = end) {
    end = first + kGroup * kStride;
    // The next row usually follows in memory, and its checksums then find it in the cache.
    constexpr std::size_t kBytesAhead = 16 << 10;
    for (std::size_t line = 0; line < kGroup * kStride * sizeof(T); line += 64)
      __builtin_prefetch(reinterpret_cast<const char*>(&ids[first]) + kBytesAhead + line, 0, 2);
    if (end <= ids.size()) {
      std::uint8_t any = 0;
#pragma GCC unroll 16
      for (std::size_t i = 0; i < kGroup; ++i) any |= wanted_at(first + i * kStride);
      if (any == 0) [[likely]]
        continue;
    }
    for (std::size_t i = first; i < std::min(end, ids.size()); i += kStride) {
      if (wanted_at(i) != 0 && may_hold_at(ids, i)) return true;
    }
  }
  return false;
}

bool RowFilter::may_hold(const Cell& cell) const {
  if (bytes_.empty()) return true;
  return with_type(cell.dtype, [&]<typename T>(T) {
    if constexpr (std::is_integral_v<T>) {
      const std::span ids(static_cast<const T*>(cell.data), cell.size);
      return stride_ == 4 ? scan<4>(ids) : stride_ == 2 ? scan<2>(ids) : scan<1>(ids);
    }
    return true;
  });
}

}  // namespace tokenmill
