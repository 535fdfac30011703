#pragma once
// The memory that all remote files of a process share. Whatever is not marked otherwise needs lock_io().

#include <atomic>
#include <cstdint>
#include <list>
#include <map>
#include <memory>
#include <vector>

#include "io/transport.h"

namespace tokenmill {

/// Extents start at multiples of this, and are checked in blocks of it.
inline constexpr std::uint64_t kExtentBlockBytes = 4096;

/// $TOKENMILL_READ_MEMORY as it was when a dataset was last opened, or 1 GiB. These two need no lock.
std::uint64_t read_memory();
/// Throws std::invalid_argument.
void update_read_memory();

struct Extent;
/// One file's, by their offsets. They do not overlap.
using Extents = std::map<std::uint64_t, std::shared_ptr<Extent>>;

/// A range of a file that has been asked for. Its bytes live as long as it does, in the cache or not.
struct Extent {
  /// What a scan has passed is seldom read again, so it has a smaller share and cannot push the rest out.
  enum class Pool : std::uint8_t { planned, scanned };

  std::uint64_t file = 0;
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
  std::shared_ptr<RangeRequest> request;
  Pool pool = Pool::planned;
  /// How many bytes were read in order before it.
  std::uint64_t streak = 0;
  bool is_from_disk = false;

  /// The holds on it, which keep it in the cache.
  std::uint32_t holds = 0;
  /// If it is wanted only once: the bytes that are still to be served. It leaves the cache after them.
  std::int64_t unserved = INT64_MAX;
  /// Null once it has left the cache.
  Extents* home = nullptr;
  std::list<Extent*>::iterator place;

  // These need no lock. The offsets of the damaged blocks never change once it is checked.
  std::atomic<bool> is_checked = false;
  std::vector<std::uint64_t> damaged;
  std::atomic<bool> was_used = true;
  std::atomic<bool> is_stale = false;
};

/// Adds it to `home`, and evicts others if the memory is full.
void cache_extent(Extents& home, const std::shared_ptr<Extent>& extent);
/// The extent may be destroyed.
void evict_extent(Extent& extent);

/// Keeps extents in the cache from when they are planned until they have been served. It takes the lock
/// itself.
class Holds {
 public:
  Holds() = default;
  Holds(const Holds&) = delete;
  Holds& operator=(const Holds&) = delete;
  ~Holds();

  /// This one needs the lock. `served` is how many of the extent's bytes the holder will serve.
  void add(const std::shared_ptr<Extent>& extent, std::uint64_t served);

 private:
  std::vector<std::pair<std::shared_ptr<Extent>, std::uint64_t>> held_;
};

}  // namespace tokenmill
