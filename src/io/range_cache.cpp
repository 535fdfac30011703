#include "io/range_cache.h"

#include <array>
#include <utility>

#include "base/require.h"
#include "io/io_lock.h"
#include "io/size_variable.h"

namespace tokenmill {
namespace {

constexpr std::uint64_t kDefaultReadMemory = std::uint64_t{1} << 30;
constexpr std::uint64_t kMinReadMemory = 1'000'000;
/// What an extent and its request take besides their bytes.
constexpr std::uint64_t kExtentOverhead = 640;

std::atomic<std::uint64_t> memory_limit = kDefaultReadMemory;

struct ExtentPool {
  /// The next to be evicted comes first.
  std::list<Extent*> extents;
  std::uint64_t bytes = 0;
};

/// Never destroyed, since datasets may outlive static objects.
ExtentPool& pool_of(Extent::Pool pool) {
  static auto& pools = *new std::array<ExtentPool, 2>;
  return pools[static_cast<std::size_t>(pool)];
}

std::uint64_t cost_of(const Extent& extent) {
  return RequestMemory::cost_of(extent.end - extent.begin) + kExtentOverhead;
}

/// By the clock algorithm: what has been used since the last round gets another.
void shrink(ExtentPool& pool, std::uint64_t bytes) {
  // Where holds fill the memory, each new extent would otherwise walk past them all.
  constexpr std::size_t kMaxHeldPassed = 64;
  std::size_t chances = pool.extents.size();
  for (std::size_t held = 0; pool.bytes > bytes && held < kMaxHeldPassed;) {
    Extent& extent = *pool.extents.front();
    if (extent.holds != 0) {
      ++held;
    } else if (chances != 0 && extent.was_used.exchange(false, std::memory_order_relaxed)) {
      --chances;
    } else {
      evict_extent(extent);
      continue;
    }
    pool.extents.splice(pool.extents.end(), pool.extents, extent.place);
  }
}

}  // namespace

std::uint64_t read_memory() { return memory_limit; }

void update_read_memory() {
  const std::uint64_t bytes = size_variable("TOKENMILL_READ_MEMORY").value_or(kDefaultReadMemory);
  require(bytes >= kMinReadMemory, "TOKENMILL_READ_MEMORY must be 1M or more");
  memory_limit = bytes;
}

void cache_extent(Extents& home, const std::shared_ptr<Extent>& extent) {
  ExtentPool& planned = pool_of(Extent::Pool::planned);
  ExtentPool& scanned = pool_of(Extent::Pool::scanned);
  const auto room = [&](std::uint64_t limit, std::uint64_t taken) {
    return limit - std::min(limit, taken + cost_of(*extent));
  };
  shrink(scanned, room(read_memory() / 8, 0));
  shrink(planned, room(read_memory(), scanned.bytes));

  ExtentPool& pool = pool_of(extent->pool);
  extent->place = pool.extents.insert(pool.extents.end(), extent.get());
  pool.bytes += cost_of(*extent);
  extent->home = &home;
  home.emplace(extent->begin, extent);
}

void evict_extent(Extent& extent) {
  if (extent.home == nullptr) return;
  ExtentPool& pool = pool_of(extent.pool);
  pool.extents.erase(extent.place);
  pool.bytes -= cost_of(extent);
  Extents& home = *std::exchange(extent.home, nullptr);
  home.erase(home.find(extent.begin));
}

void Holds::add(const std::shared_ptr<Extent>& extent, std::uint64_t served) {
  if (held_.empty() || held_.back().first != extent) {
    held_.emplace_back(extent, 0);
    ++extent->holds;
  }
  held_.back().second += served;
}

Holds::~Holds() {
  if (held_.empty()) return;
  const auto lock = lock_io();
  for (const auto& [extent, served] : held_) {
    extent->unserved -= static_cast<std::int64_t>(served);
    if (--extent->holds == 0 && extent->unserved <= 0) evict_extent(*extent);
  }
}

}  // namespace tokenmill
