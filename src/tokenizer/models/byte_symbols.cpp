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

ByteSymbols::ByteSymbols(const ModelSpec& model, const MergeTable::View& table) {
  byte_ranks_.edit().assign(kBytePairs, kNoRank);
  for (std::size_t byte = 0; byte < byte_ids_.size(); ++byte) {
    byte_ids_[byte] = model.vocabulary.find(byte_alphabet::spell(std::string(1, static_cast<char>(byte))));
  }
  for (std::size_t pair = 0; pair < kBytePairs; ++pair) {
    const TokenId left = byte_ids_[pair >> 8];
    const TokenId right = byte_ids_[pair & 255];
    if (left != kNoToken && right != kNoToken) byte_ranks_.edit()[pair] = table.rank(left, right);
  }
  // Some vocabularies lack the bytes that valid UTF-8 never holds.
  const bool has_all = std::count(&byte_ids_[0], &byte_ids_[0xC0], kNoToken) == 0 &&
                       std::count(&byte_ids_[0xC2], &byte_ids_[0xF5], kNoToken) == 0;
  if (has_all && !model.vocabulary.has_shared_ids()) find_whole_chars(model, table);
}

// A character's own merges are on offer from the start, so they all come before any merge of a higher rank.
// It can start whole if no merge of a lower rank takes a part of it, or the whole.
void ByteSymbols::find_whole_chars(const ModelSpec& model, const MergeTable::View& table) {
  whole_chars_.edit().resize(0x10000);
  takes_start_.edit().assign(kBytePairs, kNoRank);
  takes_end_.edit().assign(kBytePairs, kNoRank);
  const Vocabulary& vocabulary = model.vocabulary;
  std::vector<Shape> shapes(vocabulary.id_limit());
  vocabulary.for_each([&](std::string_view token, TokenId id) {
    if (!token.empty()) shapes[id] = shape_of(token);
  });
  std::vector<std::uint32_t> first_uses(shapes.size(), kNoRank);
  for (auto rank = static_cast<std::uint32_t>(model.merges.size()); rank-- > 0;) {
    const Merge& merge = model.merges[rank];
    const Shape left = shapes[merge.left];
    const Shape right = shapes[merge.right];
    first_uses[merge.left] = first_uses[merge.right] = rank;
    if (right.is_start_of_char) takes_start_.edit()[pair_of(left.last, right.first)] = rank;
    if (left.is_end_of_char) takes_end_.edit()[pair_of(left.last, right.first)] = rank;
  }

  for (char32_t c = 0x80; c < whole_chars_.size(); ++c) {
    char bytes[4] = {};
    const unsigned size = utf8::encode(c, bytes);
    const auto id_at = [&](int i) { return byte_ids_[static_cast<unsigned char>(bytes[i])]; };
    const std::uint32_t front = byte_ranks_[pair_of(bytes[0], bytes[1])];
    const std::uint32_t back = size == 3 ? byte_ranks_[pair_of(bytes[1], bytes[2])] : kNoRank;
    const std::uint32_t first = std::min(front, back);
    if (first == kNoRank) continue;
    std::uint32_t last = first;
    if (size == 3) {
      const TokenId part = table.result(first);
      last = front <= back ? table.rank(part, id_at(2)) : table.rank(id_at(0), part);
      if (last == kNoRank) continue;
    }
    const WholeChar whole{table.result(last), std::max(first, last)};
    if (first_uses[whole.id] > whole.rank) whole_chars_.edit()[c] = whole;
  }
}

std::size_t ByteSymbols::split_wide(std::string_view piece, const MergeTable::View& table, TokenId* ids,
                                    std::uint32_t* ranks) const {
  const WholeChar* const whole_chars = whole_chars_.data();
  const std::uint32_t* const takes_start = takes_start_.data();
  const std::uint32_t* const takes_end = takes_end_.data();
  const auto id_at = [&](std::size_t at) { return byte_ids_[static_cast<unsigned char>(piece[at])]; };
  std::size_t count = 0;
  std::uint32_t before = kNoRank;
  for (std::size_t at = 0; at < piece.size();) {
    const utf8::Char c = utf8::decode(&piece[at]);
    const std::size_t end = at + c.size;
    const WholeChar whole = whole_chars[c.value < 0x10000 ? c.value : 0];
    const std::size_t edge = pair_of(piece[end - 1], piece[std::min(end, piece.size() - 1)]);
    if (whole.rank < std::min(before, end == piece.size() ? kNoRank : takes_end[edge])) {
      ids[count++] = whole.id;
    } else {
      for (; at < end; ++at) ids[count++] = id_at(at);
    }
    before = takes_start[edge];
    at = end;
  }
  const MergeTable::View pairs = table;
  for (std::size_t i = 0; i + 1 < count; ++i) ranks[i] = pairs.rank(ids[i], ids[i + 1]);
  return count;
}

std::size_t ByteSymbols::split(std::string_view piece, const MergeTable::View& table, TokenId* ids,
                               std::uint32_t* ranks) const {
  // A stray accent or quotation mark doesn't pay for the larger tables.
  if ((piece[piece.size() / 2] & piece.back() & 0x80) != 0 && !whole_chars_.empty())
    return split_wide(piece, table, ids, ranks);
  const std::uint32_t* const byte_ranks = byte_ranks_.data();
  TokenId all_ids = ids[0] = byte_ids_[static_cast<unsigned char>(piece[0])];
  for (std::size_t i = 1; i < piece.size(); ++i) {
    all_ids |= ids[i] = byte_ids_[static_cast<unsigned char>(piece[i])];
    ranks[i - 1] = byte_ranks[pair_of(piece[i - 1], piece[i])];
  }
  return all_ids == kNoToken ? 0 : piece.size();
}

}  // namespace tokenmill
