#include "io/sparse_copy.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <random>

#include "base/buffer.h"
#include "base/cache_root.h"
#include "io/range_cache.h"

namespace tokenmill {
namespace {

File nameless_file(std::uint64_t size) {
  std::filesystem::create_directories(cache_root());
  std::random_device random;
  File file = File::create(cache_root() / fmt::format(".temporary-{:08x}{:08x}", random(), random()));
  std::filesystem::remove(file.path());
  file.truncate(size);
  return file;
}

}  // namespace

SparseCopy::SparseCopy(std::uint64_t size)
    : file_(nameless_file(size)), mapped_(file_), is_kept_(size / kExtentBlockBytes + 1) {}

const char* SparseCopy::keep(std::uint64_t offset, std::uint64_t size,
                             FunctionRef<void(std::span<char>, std::uint64_t)> read) const {
  constexpr std::uint64_t kMaxBlocksAtOnce = 1024;
  const std::uint64_t end = size == 0 ? 0 : (offset + size - 1) / kExtentBlockBytes + 1;
  for (std::uint64_t block = offset / kExtentBlockBytes; block < end; ++block) {
    if (is_kept_.acquire(block)) continue;
    const std::uint64_t first = block;
    while (block + 1 < std::min(end, first + kMaxBlocksAtOnce) && !is_kept_.is_set(block + 1)) ++block;
    Buffer<char> bytes;
    bytes.resize(std::min<std::uint64_t>(mapped_.bytes().size(), (block + 1) * kExtentBlockBytes) -
                 first * kExtentBlockBytes);
    read({bytes.data(), bytes.size()}, first * kExtentBlockBytes);
    file_.write_at(bytes.view(), first * kExtentBlockBytes);
    for (std::uint64_t done = first; done <= block; ++done) is_kept_.publish(done);
  }
  return mapped_.bytes().data() + offset;
}

}  // namespace tokenmill
