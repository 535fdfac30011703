#include "tokenizer/cache/piece_cache.h"

#include <pthread.h>

#include <algorithm>
#include <mutex>

#include "tokenizer/cache/piece_table.h"

namespace tokenmill {
namespace {

constexpr std::size_t kMinSlots = std::size_t{1} << 12;
constexpr std::size_t kMaxSlots = std::size_t{1} << 21;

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

// In a sparse table most pieces lie in their home's cache line. Pieces that come late are rare, so large
// tables are filled further.
std::shared_ptr<PieceTable> make_table(std::size_t slots) {
  return std::make_shared<PieceTable>(slots, slots / 8 * (slots >= kMaxSlots / 8 ? 5 : 4));
}

}  // namespace

void PieceCache::set_budget(std::size_t bytes) { budget = bytes; }

bool PieceCache::is_on() { return budget.load(std::memory_order_relaxed) != 0; }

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
  std::size_t slots = std::min(full.slot_count() * (full.slot_count() == kMinSlots ? 16 : 4), kMaxSlots);
  while (slots > kMinSlots && others + PieceTable::bytes_for(slots) > budget) slots /= 2;
  std::shared_ptr<PieceTable> fresh = make_table(slots);
  if (slots > full.slot_count()) fresh->absorb(full);
  const std::lock_guard lock(pointer_mutex);
  table_.swap(fresh);
  current_ = table_.get();
}

}  // namespace tokenmill
