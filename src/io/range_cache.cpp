#include "io/range_cache.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <random>
#include <utility>

#include "base/buffer.h"
#include "base/cache_root.h"

namespace tokenmill {

RangeCache::RangeCache(ReadAt read_at, std::uint64_t size)
    : read_at_(std::move(read_at)),
      size_(size),
      copy_(File::create(temporary_cache_path())),
      fetched_(size / kBlockBytes + 1) {
  std::filesystem::remove(copy_.path());
  copy_.truncate(size);
}

bool RangeCache::fetch(std::uint64_t offset, std::uint64_t size) const {
  // A request costs more than its bytes, so missing neighbours share one.
  constexpr std::uint64_t kMaxBlocksInRequest = 64;
  if (size == 0) return true;
  const std::uint64_t end = (offset + size - 1) / kBlockBytes + 1;
  for (std::uint64_t block = offset / kBlockBytes; block < end; ++block) {
    if (fetched_.acquire(block)) continue;
    const std::uint64_t first = block;
    while (block + 1 < std::min(end, first + kMaxBlocksInRequest) && !fetched_.is_set(block + 1)) ++block;
    Buffer<char> bytes;
    bytes.resize(std::min(size_, (block + 1) * kBlockBytes) - first * kBlockBytes);
    if (read_at_({bytes.data(), bytes.size()}, first * kBlockBytes) != bytes.size()) return false;
    copy_.write_at(bytes.view(), first * kBlockBytes);
    for (std::uint64_t done = first; done <= block; ++done) fetched_.publish(done);
  }
  return true;
}

std::string temporary_cache_path() {
  std::filesystem::create_directories(cache_root());
  std::random_device random;
  return cache_root() / fmt::format(".temporary-{:08x}{:08x}", random(), random());
}

}  // namespace tokenmill
