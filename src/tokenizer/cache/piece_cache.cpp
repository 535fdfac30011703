#include "tokenizer/cache/piece_cache.h"

#include <pthread.h>

#include <algorithm>
#include <array>
#include <mutex>

namespace tokenmill {
namespace {

constexpr std::size_t kMinSlots = std::size_t{1} << 12;
constexpr std::size_t kMaxSlots = std::size_t{1} << 21;
constexpr std::size_t kBatch = 256;

std::atomic<std::size_t> budget = PieceCache::kDefaultBudget;

/// Guards the table pointers. It is held across fork, so that a child never finds it locked.
std::mutex pointer_mutex;
[[maybe_unused]] const int fork_handlers = pthread_atfork(
    [] { pointer_mutex.lock(); }, [] { pointer_mutex.unlock(); }, [] { pointer_mutex.unlock(); });

/// Keeps alive the table that this thread used last, so that using it again writes no shared memory.
thread_local struct Lease : std::shared_ptr<PieceTable> {
  using shared_ptr::operator=;
  ~Lease() { has_ended = true; }
  /// A static tokenizer outlives the main thread's lease.
  static inline thread_local bool has_ended = false;
} lease;

// A sparse table keeps nearly all frequent pieces in their home slot, the only one that the hot loop tries.
// Pieces that come late are rare, so large tables are filled further.
std::shared_ptr<PieceTable> make_table(std::size_t slots) {
  return std::make_shared<PieceTable>(slots, slots >= kMaxSlots / 8 ? slots / 8 * 5 : slots / 8 * 3);
}

/// By piece size: the bytes to keep of 16 loaded, and the size to put on top. Longer pieces get a key that no
/// slot holds.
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

[[gnu::noinline]] void find_or_encode(PieceTable& table, PieceKey key, std::string_view piece,
                                      Buffer<TokenId>& ids, PieceCache::Miss miss) {
  if (!is_worth_keeping(piece) || budget.load(std::memory_order_relaxed) == 0) {
    miss(piece, ids);
    return;
  }
  if (table.find(key, piece, ids)) return;
  const std::size_t start = ids.size();
  miss(piece, ids);
  table.insert(key, piece, ids.span().subspan(start));
}

struct Probe {
  PieceKey key;
  const PieceTable::Slot* slot;
};

void prepare_probes(const char* text, const std::uint16_t* bounds, std::size_t count, PieceTable::Index index,
                    Probe* probes) {
  std::size_t begin = bounds[0];
  std::uint64_t tags = 0;
  for (std::size_t i = 0; i < count; ++i) {
    const std::size_t end = bounds[i + 1];
    const KeyShape& shape = kKeyShapes[std::min(end - begin, kKeyShapes.size() - 1)];
    PieceKey key{};
    std::memcpy(&key, text + begin, sizeof key);
    key = {key.low & shape.low_mask, (key.high & shape.high_mask) | shape.tag};
    const PieceTable::Slot* slot = index.home(key);
    __builtin_prefetch(slot, 0, 2);
    probes[i] = {key, slot};
    tags |= shape.tag;
    begin = end;
  }
  // Long pieces are hashed in a pass of their own, which keeps a branch out of the loop above.
  for (std::size_t i = 0; tags >= kKeyShapes.back().tag && i < count; ++i) {
    if (probes[i].key.high != kKeyShapes.back().tag) continue;
    probes[i].key = PieceKey::of({text + bounds[i], text + bounds[i + 1]});
    __builtin_prefetch(index.home(probes[i].key), 0, 2);
  }
}

/// Emits ids up to the first probe that is not a hit in its home slot. All four ids are stored whatever their
/// count, which leaves one branch per piece, and a predictable one.
const Probe* emit_hits(const Probe* probe, const Probe* end, Buffer<TokenId>& ids) {
  TokenId* out = ids.prepare((end - probe) * PieceTable::kInlineIds);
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
  ids.commit(out);
  return probe;
}

}  // namespace

void PieceCache::set_budget(std::size_t bytes) { budget = bytes; }

PieceCache::PieceCache() : table_(make_table(kMinSlots)), current_(table_.get()) {}

PieceCache::~PieceCache() {
  if (!Lease::has_ended && lease == table_) lease.reset();
}

PieceTable& PieceCache::table() const {
  PieceTable* held = lease.get();
  if (held == current_.load(std::memory_order_relaxed)) [[likely]] {
    if (!held->full() || !held->claim_replacement()) return *held;
    replace(*held);
  }
  // Declared before the lock, so that a last reference is dropped outside it.
  const std::shared_ptr<PieceTable> previous = std::move(lease);
  const std::lock_guard lock(pointer_mutex);
  lease = table_;
  return *lease;
}

// Other threads go on with the full table meanwhile. When there is no room to grow, the cache starts afresh,
// which also lets it follow a corpus whose language changes.
void PieceCache::replace(const PieceTable& full) const {
  const std::size_t others = PieceTable::total_bytes() - PieceTable::bytes_for(full.slot_count());
  std::size_t slots = std::min(full.slot_count() * (full.slot_count() < kMaxSlots / 16 ? 8 : 4), kMaxSlots);
  while (slots > kMinSlots && others + PieceTable::bytes_for(slots) > budget) slots /= 2;
  std::shared_ptr<PieceTable> fresh = make_table(slots);
  if (slots > full.slot_count()) fresh->absorb(full);
  const std::lock_guard lock(pointer_mutex);
  table_.swap(fresh);
  current_ = table_.get();
}

void PieceCache::encode(const Window& window, Buffer<TokenId>& ids, Miss miss) const {
  PieceTable& pieces = table();
  Probe probes[kBatch];
  for (std::size_t first = 0; first < window.piece_count; first += kBatch) {
    const std::size_t count = std::min(kBatch, window.piece_count - first);
    prepare_probes(window.bytes, window.bounds + first, count, pieces.index(), probes);
    const Probe* const end = probes + count;
    for (const Probe* probe = emit_hits(probes, end, ids); probe != end;
         probe = emit_hits(probe + 1, end, ids)) {
      const std::uint16_t* bounds = window.bounds + first + (probe - probes);
      find_or_encode(pieces, probe->key, {window.bytes + bounds[0], window.bytes + bounds[1]}, ids, miss);
    }
  }
}

void PieceCache::encode(std::string_view piece, Buffer<TokenId>& ids, Miss miss) const {
  find_or_encode(table(), PieceKey::of(piece), piece, ids, miss);
}

}  // namespace tokenmill
