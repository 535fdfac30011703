#include "tokenizer/models/byte_symbols.h"

#include <algorithm>

#include "base/utf8.h"
#include "tokenizer/text/byte_alphabet.h"

namespace tokenmill {
namespace {

constexpr std::size_t kBytePairs = 256 * 256;

std::size_t pair_of(unsigned char left, unsigned char right) { return left << 8 | right; }

/// What matters about a token at the edge of a character of two or three bytes.
struct Shape {
  unsigned char first = 0;
  unsigned char last = 0;
  bool is_start_of_char = false;
  bool is_end_of_char = false;
};

Shape shape_of(std::string_view token) {
  const auto byte_at = [&](std::size_t at) { return byte_alphabet::byte_of(utf8::decode(&token[at]).value); };
  const std::size_t last_at = utf8::previous(token, token.size());
  const int first = byte_at(0);
  const int last = byte_at(last_at);
  const bool is_single = last_at == 0;
  const bool is_double = last_at == utf8::decode(token.data()).size && (last & 0xC0) == 0x80;
  return {static_cast<unsigned char>(first), static_cast<unsigned char>(last),
          is_single ? first >= 0xC0 : is_double && first >= 0xE0,
          (is_single || is_double) && (first & 0xC0) == 0x80};
}

}  // namespace

ByteSymbols::ByteSymbols(const ModelSpec& model, const MergeTable& table)
    : model_(model), table_(table), byte_ranks_(kBytePairs, kNoRank) {
  for (std::size_t byte = 0; byte < byte_ids_.size(); ++byte) {
    byte_ids_[byte] = model.vocabulary.find(byte_alphabet::spell(std::string(1, static_cast<char>(byte))));
  }
  for (std::size_t pair = 0; pair < kBytePairs; ++pair) {
    const TokenId left = byte_ids_[pair >> 8];
    const TokenId right = byte_ids_[pair & 255];
    if (left != kNoToken && right != kNoToken) byte_ranks_[pair] = table.rank(left, right);
  }
}

// A character's own merges are on offer from the start, so they all come before any merge of a higher rank.
// It can start whole if no merge of a lower rank takes a part of it, or the whole.
void ByteSymbols::find_whole_chars() const {
  whole_chars_.resize(0x10000);
  takes_start_.assign(kBytePairs, kNoRank);
  takes_end_.assign(kBytePairs, kNoRank);
  const Vocabulary& vocabulary = model_.vocabulary;
  if (vocabulary.has_shared_ids()) return;
  std::vector<Shape> shapes(vocabulary.id_limit());
  vocabulary.for_each([&](std::string_view token, TokenId id) {
    if (!token.empty()) shapes[id] = shape_of(token);
  });
  std::vector<std::uint32_t> first_uses(shapes.size(), kNoRank);
  for (auto rank = static_cast<std::uint32_t>(model_.merges.size()); rank-- > 0;) {
    const Merge& merge = model_.merges[rank];
    const Shape left = shapes[merge.left];
    const Shape right = shapes[merge.right];
    first_uses[merge.left] = first_uses[merge.right] = rank;
    if (right.is_start_of_char) takes_start_[pair_of(left.last, right.first)] = rank;
    if (left.is_end_of_char) takes_end_[pair_of(left.last, right.first)] = rank;
  }

  for (char32_t c = 0x80; c < whole_chars_.size(); ++c) {
    char bytes[4] = {};
    const unsigned size = utf8::encode(c, bytes);
    const auto id_at = [&](int i) { return byte_ids_[static_cast<unsigned char>(bytes[i])]; };
    const std::uint32_t front = byte_ranks_[pair_of(bytes[0], bytes[1])];
    const std::uint32_t back = size == 3 ? byte_ranks_[pair_of(bytes[1], bytes[2])] : kNoRank;
    const std::uint32_t first = std::min(front, back);
    if (first == kNoRank || id_at(0) == kNoToken || id_at(static_cast<int>(size) - 1) == kNoToken) continue;
    std::uint32_t last = first;
    if (size == 3) {
      const TokenId part = table_.result(first);
      last = front <= back ? table_.rank(part, id_at(2)) : table_.rank(id_at(0), part);
      if (last == kNoRank) continue;
    }
    const WholeChar whole{table_.result(last), std::max(first, last)};
    if (first_uses[whole.id] > whole.rank) whole_chars_[c] = whole;
  }
}

std::size_t ByteSymbols::split_wide(std::string_view piece, TokenId* ids, std::uint32_t* ranks) const {
  std::call_once(found_, [this] { find_whole_chars(); });
  std::size_t count = 0;
  for (std::size_t at = 0; at < piece.size();) {
    const utf8::Char c = utf8::decode(&piece[at]);
    const std::size_t end = at + c.size;
    const WholeChar whole = c.value < whole_chars_.size() ? whole_chars_[c.value] : WholeChar();
    const std::uint32_t before = at == 0 ? kNoRank : takes_start_[pair_of(piece[at - 1], piece[at])];
    const std::uint32_t after =
        end == piece.size() ? kNoRank : takes_end_[pair_of(piece[end - 1], piece[end])];
    if (whole.rank < std::min(before, after)) {
      ids[count++] = whole.id;
    } else {
      for (; at < end; ++at) ids[count++] = byte_ids_[static_cast<unsigned char>(piece[at])];
    }
    at = end;
  }
  for (std::size_t i = 0; i + 1 < count; ++i) ranks[i] = table_.rank(ids[i], ids[i + 1]);
  return count;
}

std::size_t ByteSymbols::split(std::string_view piece, TokenId* ids, std::uint32_t* ranks) const {
  TokenId all_ids = 0;
  std::size_t wide_bytes = 0;
  for (std::size_t i = 0; i < piece.size(); ++i) {
    const auto byte = static_cast<unsigned char>(piece[i]);
    all_ids |= ids[i] = byte_ids_[byte];
    wide_bytes += byte >> 7;
  }
  if (all_ids == kNoToken) return 0;
  // A stray accent or quotation mark doesn't pay for the tables.
  if (wide_bytes >= 8) return split_wide(piece, ids, ranks);
  for (std::size_t i = 0; i + 1 < piece.size(); ++i) ranks[i] = byte_ranks_[pair_of(piece[i], piece[i + 1])];
  return piece.size();
}

}  // namespace tokenmill
