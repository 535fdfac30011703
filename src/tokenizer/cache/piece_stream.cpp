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
constexpr std::size_t kMostIdsAfterGap = 16 << 10;

/// By piece size: the bytes to keep of 16 loaded, and the size to put on top.
struct alignas(32) KeyShape {
  std::uint64_t low_mask;
  std::uint64_t high_mask;
  std::uint64_t tag;
};
constexpr auto kKeyShapes = [] {
  std::array<KeyShape, PieceKey::kInlineBytes + 2> shapes{};
  const auto ones = [](std::size_t bytes) { return bytes >= 8 ? ~0ULL : (1ULL << bytes * 8) - 1; };
  for (std::size_t size = 0; size < shapes.size(); ++size) {
    shapes[size] = {ones(size), size > 8 && size < 16 ? ones(size - 8) : 0, std::uint64_t{size} << 56};
  }
  return shapes;
}();

/// Long pieces in a script without spaces are phrases, which hardly ever come again.
bool is_worth_keeping(std::string_view piece) {
  return piece.size() <= 48 ||
         (piece.size() <= PieceTable::kMaxPieceBytes && (piece[piece.size() / 2] & 0x80) == 0);
}

bool is_cached(PieceKey key) { return (key.high & ~kSizeMask) != kTooLong; }

}  // namespace

// NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): clearing the arrays would double a short text's time.
PieceStream::PieceStream(const PieceCache& cache, Buffer<TokenId>& ids, Miss miss)
    : cache_(cache), table_(&cache.table()), ids_(ids), miss_(miss) {}

void PieceStream::add(const Window& window) {
  for (std::size_t first = 0; first < window.piece_count;) {
    const std::size_t count = std::min(kBatch - probe_count_, window.piece_count - first);
    const std::uint16_t* bounds = window.bounds + first;
    const PieceTable::Index index = table_->index();
    Probe* const probes = probes_ + probe_count_;
    std::size_t begin = bounds[0];
    std::uint64_t tags = 0;
    for (std::size_t i = 0; i < count; ++i) {
      const std::size_t end = bounds[i + 1];
      const KeyShape& shape = kKeyShapes[std::min(end - begin, kKeyShapes.size() - 1)];
      PieceKey key{};
      std::memcpy(&key, window.bytes + begin, sizeof key);
      key = {key.low & shape.low_mask, (key.high & shape.high_mask) | shape.tag};
      const PieceTable::Slot* slot = index.home(key);
      __builtin_prefetch(slot, 0, 2);
      probes[i] = {key, slot};
      tags |= shape.tag;
      begin = end;
    }
    // Long pieces are hashed in a pass of their own, which keeps a branch out of the loop above.
    if (tags >= kTooLong) {
      std::uint8_t places[kBatch + 1];
      std::size_t found = 0;
      for (std::size_t i = 0; i < count; ++i) {
        places[found] = static_cast<std::uint8_t>(i);
        found += static_cast<std::size_t>(probes[i].key.high == kTooLong);
      }
      for (const std::size_t i : std::span(places, found))
        probes[i] = long_probe({window.bytes + bounds[i], window.bytes + bounds[i + 1]});
    }
    first += count;
    probe_count_ += count;
    if (probe_count_ == kBatch) look_up();
  }
}

void PieceStream::add(std::string_view piece) {
  if (piece.size() <= PieceKey::kInlineBytes) return push(PieceKey::of(piece));
  if (piece.size() <= Window::kCapacity) return push(long_probe(piece).key);
  finish();
  std::size_t end = 0;
  miss_({&piece, 1}, ids_, &end);
}

void PieceStream::add_id(TokenId id) { push({id, kGivenId}); }

void PieceStream::mark(std::size_t& size) { push({std::bit_cast<std::uint64_t>(&size), kMark}); }

void PieceStream::finish() {
  look_up();
  if (miss_count_ != 0) fill_gaps();
}

void PieceStream::push(PieceKey key) {
  probes_[probe_count_] = {key, table_->index().home(key)};
  __builtin_prefetch(probes_[probe_count_].slot, 0, 2);
  if (++probe_count_ == kBatch) look_up();
}

PieceStream::Probe PieceStream::long_probe(std::string_view piece) {
  long_pieces_->append(piece);
  const PieceKey key = is_worth_keeping(piece) ? PieceKey::of(piece) : PieceKey{0, kTooLong | piece.size()};
  const PieceTable::Slot* slot = table_->index().home(key);
  __builtin_prefetch(slot, 0, 2);
  return {key, slot};
}

// A hit in the home slot stores all four ids whatever their count, which leaves one branch for each piece,
// and a predictable one.
void PieceStream::look_up() {
  const Probe* const end = probes_ + std::exchange(probe_count_, 0);
  for (const Probe* probe = probes_; probe != end; ++probe) {
    TokenId* out = ids_.prepare((end - probe) * PieceTable::kInlineIds);
    for (; probe != end; ++probe) {
      const PieceTable::Slot& slot = *probe->slot;
      if (slot.high.load(std::memory_order_acquire) != probe->key.high) break;
      if (slot.low.load(std::memory_order_relaxed) != probe->key.low) break;
      const std::uint64_t first = slot.ids[0].load(std::memory_order_relaxed);
      const std::uint64_t tagged = slot.ids[1].load(std::memory_order_relaxed);
      const std::uint64_t second = tagged & ((std::uint64_t{1} << PieceTable::kCountShift) - 1);
      std::memcpy(out, &first, 8);
      std::memcpy(out + 2, &second, 8);
      out += tagged >> PieceTable::kCountShift;
    }
    ids_.commit(out);
    if (probe == end) break;
    look_further(probe->key);
  }
  if (miss_count_ >= kEnoughMisses ||
      (miss_count_ != 0 && ids_.size() - (*gaps_)[0].position + gaps_->size() > kMostIdsAfterGap)) {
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
  for (std::size_t i = 0; i < count && PieceCache::is_on(); ++i) {
    if (is_cached(misses_[i].key)) table_->insert(misses_[i].key, (*texts)[i], ids_of(i));
  }

  std::size_t missing = 0;
  for (const Gap& gap : *gaps_) {
    gap.mark != nullptr ? *gap.mark += missing : missing += ids_of(gap.miss).size();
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
