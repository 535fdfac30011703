#include "tokenizer/cache/piece_stream.h"

#include <algorithm>
#include <bit>

namespace tokenmill {
namespace {

// Top bytes of keys that no slot holds, so that their probes leave the fast path.
constexpr std::uint64_t kTooLong = std::uint64_t{PieceKey::kInlineBytes + 1} << 56;
constexpr std::uint64_t kGivenId = kTooLong + (std::uint64_t{1} << 56);
constexpr std::uint64_t kMark = kTooLong + (std::uint64_t{2} << 56);
constexpr std::uint64_t kSizeMask = (std::uint64_t{1} << 56) - 1;

/// The ids after a gap are moved to fill it, so they should still be in the processor's cache.
constexpr std::size_t kMaxIdsAfterGap = 16 << 10;

/// Long pieces in a script without spaces are phrases, which hardly ever come again.
bool is_worth_keeping(std::string_view piece) {
  return piece.size() <= 48 ||
         (piece.size() <= PieceTable::kMaxPieceBytes && (piece[piece.size() / 2] & 0x80) == 0);
}

bool is_cached(PieceKey key) { return (key.high & ~kSizeMask) != kTooLong; }

}  // namespace

// NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): clearing the arrays would double a short text's
// time.
PieceStream::PieceStream(const PieceCache& cache, Buffer<TokenId>& ids, Miss miss)
    : cache_(cache), table_(&cache.table()), ids_(ids), miss_(miss) {}

void PieceStream::add(const Window& window) {
  for (std::size_t first = 0; first < window.piece_count;) {
    const std::size_t count = std::min(kBatch - key_count_, window.piece_count - first);
    const std::uint16_t* bounds = window.bounds + first;
    std::uint16_t too_long[kBatch + simd::kKeyPadding];
    const simd::KeyColumns keys{lows_ + key_count_, highs_ + key_count_, homes_ + key_count_, too_long};
    const std::size_t found = make_keys_(window.bytes, bounds, count, table_->index().shift, keys);
    for (const std::size_t i : std::span(too_long, found))
      set_key(key_count_ + i, long_key({window.bytes + bounds[i], window.bytes + bounds[i + 1]}));
    first += count;
    key_count_ += count;
    if (key_count_ == kBatch) look_up();
  }
}

void PieceStream::add(std::string_view piece) {
  if (piece.size() <= PieceKey::kInlineBytes) return push(PieceKey::of(piece));
  if (piece.size() <= Window::kCapacity) return push(long_key(piece));
  finish();
  std::size_t end = 0;
  miss_({&piece, 1}, ids_, &end);
}

void PieceStream::add_id(TokenId id) { push({id, kGivenId}); }

void PieceStream::mark(std::size_t& size) { push({std::bit_cast<std::uint64_t>(&size), kMark}); }

Buffer<TokenId>& PieceStream::finish() {
  if (key_count_ != 0) look_up();
  if (miss_count_ != 0) fill_gaps();
  long_pieces_->resize(long_done_ = 0);
  return ids_;
}

void PieceStream::push(PieceKey key) {
  set_key(key_count_, key);
  if (++key_count_ == kBatch) look_up();
}

void PieceStream::set_key(std::size_t place, PieceKey key) {
  lows_[place] = key.low;
  highs_[place] = key.high;
  homes_[place] = static_cast<std::uint32_t>(key.hash() >> table_->index().shift);
}

PieceKey PieceStream::long_key(std::string_view piece) {
  long_pieces_->append(piece);
  return is_worth_keeping(piece) ? PieceKey::of(piece) : PieceKey{0, kTooLong | piece.size()};
}

// A hit in the home slot stores all four ids whatever their count, which leaves one branch for each piece,
// and a predictable one.
void PieceStream::look_up() {
  const std::size_t count = std::exchange(key_count_, 0);
  const PieceTable::Slot* const slots = table_->index().slots;
  std::fill_n(homes_ + count, kAhead, 0);
  for (std::size_t i = 0; i < std::min(kAhead, count); ++i) __builtin_prefetch(slots + homes_[i], 0, 2);
  for (std::size_t i = 0; i < count; ++i) {
    TokenId* out = ids_.prepare((count - i) * PieceTable::kInlineIds);
    for (; i < count; ++i) {
      __builtin_prefetch(slots + homes_[i + kAhead], 0, 2);
      const PieceTable::Slot& slot = slots[homes_[i]];
      if (slot.high.load(std::memory_order_acquire) != highs_[i] || slot.low != lows_[i]) break;
      const std::uint64_t words[2] = {slot.ids[0], slot.ids[1] & kSizeMask};
      const std::size_t size = slot.ids[1] >> PieceTable::kCountShift;
      std::memcpy(out, words, 8);
      std::memcpy(out + 2, words + 1, 8);
      out += size;
    }
    ids_.commit(out);
    if (i < count) look_further({lows_[i], highs_[i]});
  }
  if (miss_count_ >= kEnoughMisses ||
      (miss_count_ != 0 && ids_.size() - (*gaps_)[0].position + gaps_->size() > kMaxIdsAfterGap)) {
    fill_gaps();
  }
  if (miss_count_ == 0) long_pieces_->resize(long_done_ = 0);
  table_ = &cache_.table();
}

[[gnu::noinline]] void PieceStream::look_further(PieceKey key) {
  if (key.high == kGivenId) return ids_.push_back(static_cast<TokenId>(key.low));
  if (key.high == kMark) {
    auto* const size = std::bit_cast<std::size_t*>(key.low);
    *size = ids_.size();
    if (miss_count_ != 0) gaps_->push_back({ids_.size(), 0, size});
    return;
  }
  const NewPiece piece{key, long_done_};
  const std::string_view text = text_of(piece);
  if (text.size() > PieceKey::kInlineBytes) long_done_ += text.size();
  if (is_cached(key) && table_->find(key, text, ids_)) return;
  gaps_->push_back({ids_.size(), number_of_miss(piece), nullptr});
}

std::size_t PieceStream::number_of_miss(const NewPiece& piece) {
  if (miss_count_ == 0) recent_misses_.fill(0);
  const PieceKey key = piece.key;
  std::uint16_t& recent = recent_misses_[key.hash() >> 55];
  const NewPiece& earlier = misses_[recent];
  if (miss_count_ != 0 && earlier.key.low == key.low && earlier.key.high == key.high &&
      text_of(earlier) == text_of(piece)) {
    return recent;
  }
  misses_[miss_count_] = piece;
  return recent = static_cast<std::uint16_t>(miss_count_++);
}

std::string_view PieceStream::text_of(const NewPiece& piece) {
  if (piece.key.high < kTooLong) return {reinterpret_cast<const char*>(&piece.key), piece.key.high >> 56};
  return {long_pieces_->data() + piece.offset, piece.key.high & kSizeMask};
}

void PieceStream::fill_gaps() {
  const std::size_t count = std::exchange(miss_count_, 0);
  Scratch<std::string_view> texts;
  for (const NewPiece& piece : std::span(misses_, count)) texts->push_back(text_of(piece));
  Scratch<TokenId> made;
  std::size_t bounds[std::extent_v<decltype(misses_)> + 1];
  bounds[0] = 0;
  miss_(texts->span(), *made, bounds + 1);
  const auto ids_of = [&](std::size_t miss) {
    return std::span(made->data() + bounds[miss], made->data() + bounds[miss + 1]);
  };
  for (std::size_t i = 0; i < count; ++i) __builtin_prefetch(table_->index().home(misses_[i].key), 1);
  for (std::size_t i = 0; i < count && PieceCache::is_on(); ++i) {
    if (is_cached(misses_[i].key)) table_->insert(misses_[i].key, (*texts)[i], ids_of(i));
  }

  std::size_t missing = 0;
  for (const Gap& gap : *gaps_) {
    gap.mark != nullptr ? * gap.mark += missing : missing += ids_of(gap.miss).size();
  }
  std::size_t end = ids_.size();
  ids_.resize(end + missing);
  for (std::size_t i = gaps_->size(); i-- > 0;) {
    const Gap& gap = (*gaps_)[i];
    if (gap.mark != nullptr) continue;
    TokenId* const place = ids_.data() + gap.position;
    std::memmove(place + missing, place, (end - gap.position) * sizeof(TokenId));
    const std::span<const TokenId> filling = ids_of(gap.miss);
    missing -= filling.size();
    std::ranges::copy(filling, place + missing);
    end = gap.position;
  }
  gaps_->clear();
}

}  // namespace tokenmill
