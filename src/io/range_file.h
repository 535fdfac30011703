#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "io/disk_cache.h"
#include "io/range_cache.h"
#include "io/transport.h"

namespace tokenmill {

class SparseCopy;

/// Bytes that will be read soon.
struct WantedRange {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
  /// If a request is needed, it may go on to here, since those bytes will be wanted too.
  std::uint64_t reach = 0;
  /// False for bytes that are fetched now, for later holders to serve.
  bool is_served = true;
};

/// A remote file of a known size, read through the process's cache. Reads in order are noticed, and then the
/// next ranges are fetched ahead. A derived class says what is right. Threads may share one, across a fork
/// too.
class RangeFile {
 public:
  struct Source {
    std::string url;
    std::uint64_t size = 0;
    std::shared_ptr<Transport> transport;
    std::shared_ptr<Traffic> traffic;
    /// Null to do without.
    std::shared_ptr<const DiskCache> disk{};
    DiskCache::Key disk_key{};
    /// An index or a list of checksums: it is read again and again, a few bytes at a time.
    bool is_table = false;
    /// Whether what was planned stays in the cache after it has been served.
    bool is_kept = false;
    /// Requests start and end at multiples of this, which is one of kExtentBlockBytes.
    std::uint64_t granule = kExtentBlockBytes;
  };

  explicit RangeFile(Source source);
  RangeFile(const RangeFile&) = delete;
  RangeFile& operator=(const RangeFile&) = delete;
  virtual ~RangeFile();

  std::uint64_t size() const noexcept { return source_.size; }

  // Ranges must lie in the file.
  /// The bytes, which are valid as ReadScope says.
  const char* read(std::uint64_t offset, std::uint64_t size) const;
  void copy(std::span<char> into, std::uint64_t offset) const;
  /// Starts the requests for what is missing, and does not wait. `holds` may be null.
  void want(std::vector<WantedRange> ranges, Holds* holds) const;
  /// Forgets a range that may have been damaged on its way, and asks the server for it again.
  void refetch(std::uint64_t begin, std::uint64_t end) const;

 protected:
  /// Told what is about to be fetched, in order.
  virtual void expect(std::span<const WantedRange> ranges, Holds* holds) const = 0;
  /// Throws unless the request is done, and of the right file.
  virtual void check_reply(const RangeRequest& request) const = 0;
  /// The offsets of the blocks that are not what they should be.
  virtual std::vector<std::uint64_t> find_damage(std::uint64_t offset, std::string_view bytes) const = 0;
  /// Called before a damaged block gets its second try, and after that has failed too.
  virtual void distrust(std::uint64_t offset) const = 0;
  [[noreturn]] virtual void refuse_damage(std::uint64_t offset) const = 0;

 private:
  using ExtentList = std::vector<std::shared_ptr<Extent>>;

  // These need the lock. New extents are appended to `added`, and must then be started.
  Extents::iterator first_ending_after(std::uint64_t offset) const;
  void fill_gaps(std::uint64_t begin, std::uint64_t end, Extent::Pool pool, ExtentList& added) const;
  std::uint64_t streak_before(std::uint64_t offset) const;

  void start(const ExtentList& added, Holds* holds, bool may_use_disk = true) const;
  /// One that holds the byte at `offset`, whose blocks are sound as far as `end`. Valid until the next call.
  const std::shared_ptr<Extent>& extent_at(std::uint64_t offset, std::uint64_t end) const;
  std::shared_ptr<Extent> find_or_fetch(std::uint64_t offset, std::uint64_t end) const;
  void check(Extent& extent) const;
  void read_ahead(const Extent& extent) const;
  Extent::Pool unplanned_pool() const {
    return source_.is_table ? Extent::Pool::planned : Extent::Pool::scanned;
  }

  Source source_;
  std::uint64_t number_;
  mutable Extents extents_;
  mutable std::unique_ptr<const SparseCopy> copy_;
};

}  // namespace tokenmill
