#include "tokenizer/cache/piece_stream.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

namespace tokenmill {
namespace {

/// A top byte that no slot's key has.
constexpr std::uint64_t kNotKept = std::uint64_t{PieceKey::kInlineBytes + 1} << 56;
constexpr std::uint64_t kSizeMask = (std::uint64_t{1} << 56) - 1;
/// In place of a count of ids.
constexpr std::uint64_t kSpilled = ~kSizeMask;

// The lists should still be in the processor's cache at step 4.
constexpr std::size_t kMaxPlaces = 16 << 10;
constexpr std::size_t kMaxGaps = 1024;
constexpr std::size_t kMaxLongBytes = 64 << 10;

/// Ids are copied this many at a time, which is mostly all between two gaps.
constexpr std::size_t kCopiedIds = 32;

/// Long pieces in a script without spaces are phrases, which hardly ever come again.
bool is_worth_keeping(std::string_view piece) {
  return piece.size() <= 48 ||
         (piece.size() <= PieceTable::kMaxPieceBytes && (piece[piece.size() / 2] & 0x80) == 0);
}

bool is_kept(PieceKey key) { return (key.high & ~kSizeMask) != kNotKept; }

TokenId* copy_past_end(const TokenId* from, std::size_t count, TokenId* to) {
  std::size_t done = 0;
  do {
    std::memcpy(to + done, from + done, kCopiedIds * sizeof(TokenId));
  } while ((done += kCopiedIds) < count);
  return to + count;
}

}  // namespace

PieceStream::PieceStream(const PieceCache& cache, Buffer<TokenId>& ids, Miss miss)
    : cache_(cache), table_(&cache.table()), ids_(ids), miss_(miss) {}

void PieceStream::add(const Window& window) {
  for (std::size_t first = 0; first < window.piece_count; first += simd::kMaxPiecesToFind) {
    const std::size_t count = std::min(simd::kMaxPiecesToFind, window.piece_count - first);
    const std::uint16_t* const bounds = window.bounds + first;
    std::uint16_t absent[simd::kMaxPiecesToFind + simd::kAbsentPadding];
    const std::size_t missing =
        find_singles_(table_->singles(), window.bytes, bounds, count, places_->prepare(count), absent);

    const PieceTable::Index index = table_->index();
    const std::size_t place = places_->size();
    const std::size_t earlier = gaps_->size();
    Gap* gap = gaps_->prepare(missing);
    for (const std::size_t i : std::span(absent, missing)) {
      const std::string_view piece(window.bytes + bounds[i], window.bytes + bounds[i + 1]);
      if (piece.size() <= PieceKey::kInlineBytes) [[likely]] {
        gap->key = PieceKey::of_padded(piece);
      } else {
        set_long_key(*gap, piece);
      }
      gap->place = static_cast<std::uint32_t>(place + i);
      gap->home = index.home(gap->key);
      __builtin_prefetch(index.slots + gap->home, 0, 2);
      ++gap;
    }
    gaps_->commit(gap);
    places_->resize(place + count);
    look_up(earlier);
    finish_if_full();
  }
}

void PieceStream::add(std::string_view piece) {
  if (piece.size() > Window::kCapacity) {
    std::size_t end = 0;
    return miss_({&piece, 1}, finish(), &end);
  }
  Gap gap{};
  piece.size() <= PieceKey::kInlineBytes ? void(gap.key = PieceKey::of(piece)) : set_long_key(gap, piece);
  gap.place = static_cast<std::uint32_t>(places_->size());
  gap.home = table_->index().home(gap.key);
  __builtin_prefetch(table_->index().slots + gap.home, 0, 2);
  gaps_->push_back(gap);
  add_id(0);
}

void PieceStream::add_id(TokenId id) {
  places_->push_back(id);
  finish_if_full();
}

void PieceStream::mark(std::size_t& size) {
  marks_->push_back(
      {&size, static_cast<std::uint32_t>(places_->size()), static_cast<std::uint32_t>(gaps_->size())});
}

Buffer<TokenId>& PieceStream::finish() {
  look_up(gaps_->size());
  if (!open_->empty()) settle();
  set_marks(ids_.size());
  write_ids();
  places_->clear();
  gaps_->resize(looked_up_ = 0);
  long_pieces_->clear();
  spilled_->clear();
  table_ = &cache_.table();
  return ids_;
}

void PieceStream::set_long_key(Gap& gap, std::string_view piece) {
  gap.offset = long_pieces_->size();
  long_pieces_->append(piece);
  gap.key = is_worth_keeping(piece) ? PieceKey::of(piece) : PieceKey{0, kNotKept | piece.size()};
}

void PieceStream::finish_if_full() {
  if (places_->size() >= kMaxPlaces || gaps_->size() >= kMaxGaps || long_pieces_->size() >= kMaxLongBytes)
    finish();
}

// A fifth of these fail, too many to predict, so the loop has no branch.
void PieceStream::look_up(std::size_t end) {
  const PieceTable::Index index = table_->index();
  Gap* const gaps = gaps_->data();
  std::uint32_t* const first_open = open_->prepare(end - looked_up_);
  std::uint32_t* open = first_open;
  for (std::size_t i = std::exchange(looked_up_, end); i < end; ++i) {
    Gap& gap = gaps[i];
    *open = static_cast<std::uint32_t>(i);
    open += static_cast<std::size_t>(!index.find_near_home(gap.home, gap.key, gap.ids));
  }
  open_->commit(open);
  for (const std::size_t i : std::span(first_open, open)) table_->prefetch_further(gaps[i].home, gaps[i].key);
}

std::string_view PieceStream::text_of(const Gap& gap) {
  if (gap.key.high < kNotKept) return {reinterpret_cast<const char*>(&gap.key), gap.key.high >> 56};
  return {long_pieces_->data() + gap.offset, gap.key.high & kSizeMask};
}

void PieceStream::fill(Gap& gap, std::size_t begin, std::size_t end) {
  const std::uint64_t count = end - begin;
  if (count <= PieceTable::kInlineIds) {
    std::memcpy(gap.ids, spilled_->data() + begin, sizeof gap.ids);
    gap.ids[1] = (gap.ids[1] & kSizeMask) | count << PieceTable::kCountShift;
  } else {
    gap.ids[0] = begin;
    gap.ids[1] = kSpilled | count;
  }
}

void PieceStream::settle() {
  constexpr std::size_t kMaxOpen = kMaxGaps + simd::kMaxPiecesToFind;
  // A new word often comes again at once. These are by hash: the number of the last such word.
  std::array<std::uint16_t, 1024> recent;
  const unsigned recent_bits = std::min<unsigned>(10, std::bit_width(open_->size()) + 1);
  std::fill_n(recent.begin(), 1 << recent_bits, 0);
  struct Waiting {
    Gap* gap;
    std::size_t word;
  } waiting[kMaxOpen];
  PieceKey keys[kMaxOpen];
  Scratch<std::string_view> words;
  std::size_t waiting_count = 0;
  for (const std::size_t i : *open_) {
    Gap& gap = (*gaps_)[i];
    const std::string_view text = text_of(gap);
    const std::size_t begin = spilled_->size();
    if (is_kept(gap.key) && table_->find(gap.key, text, *spilled_)) {
      spilled_->prepare(PieceTable::kInlineIds);
      fill(gap, begin, spilled_->size());
      continue;
    }
    std::uint16_t& word = recent[gap.key.hash() >> (64 - recent_bits)];
    if (words->empty() || keys[word].low != gap.key.low || (*words)[word] != text) {
      word = static_cast<std::uint16_t>(words->size());
      keys[word] = gap.key;
      words->push_back(text);
    }
    waiting[waiting_count++] = {&gap, word};
  }
  open_->clear();
  if (words->empty()) return;

  std::size_t bounds[kMaxOpen + 1];
  bounds[0] = spilled_->size();
  miss_(words->span(), *spilled_, bounds + 1);
  spilled_->prepare(PieceTable::kInlineIds);
  for (const auto [gap, word] : std::span(waiting, waiting_count)) fill(*gap, bounds[word], bounds[word + 1]);
  if (!PieceCache::is_on() || !table_->make_room(words->size())) return;
  for (std::size_t i = 0; i < words->size(); ++i) {
    if (is_kept(keys[i]))
      table_->insert(keys[i], (*words)[i], {spilled_->data() + bounds[i], spilled_->data() + bounds[i + 1]});
  }
}

void PieceStream::set_marks(std::size_t start) {
  const Gap* gap = gaps_->data();
  for (const Mark& mark : *marks_) {
    for (; gap != gaps_->data() + mark.gaps_before; ++gap)
      start += gap->ids[1] >= kSpilled ? gap->ids[1] & kSizeMask : gap->ids[1] >> PieceTable::kCountShift;
    *mark.size = start + mark.place - mark.gaps_before;
  }
  marks_->clear();
}

void PieceStream::write_ids() {
  places_->prepare(kCopiedIds);
  const TokenId* const places = places_->data();
  std::size_t done = 0;
  const std::size_t room = places_->size() + gaps_->size() * PieceTable::kInlineIds + kCopiedIds;
  TokenId* out = ids_.prepare(room);
  for (const Gap& gap : *gaps_) {
    out = copy_past_end(places + done, gap.place - done, out);
    done = gap.place + 1;
    if (gap.ids[1] >= kSpilled) [[unlikely]] {
      ids_.commit(out);
      ids_.append(spilled_->span().subspan(gap.ids[0], gap.ids[1] & kSizeMask));
      out = ids_.prepare(room);
      continue;
    }
    const std::uint64_t words[2] = {gap.ids[0], gap.ids[1] & kSizeMask};
    const std::size_t count = gap.ids[1] >> PieceTable::kCountShift;
    std::memcpy(out, words, 8);
    std::memcpy(out + 2, words + 1, 8);
    out += count;
  }
  ids_.commit(copy_past_end(places + done, places_->size() - done, out));
}

}  // namespace tokenmill
