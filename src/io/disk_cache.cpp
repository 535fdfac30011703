#include "io/disk_cache.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <vector>

#include "base/cache_root.h"
#include "base/hash.h"
#include "base/require.h"
#include "io/io_lock.h"
#include "io/range_cache.h"
#include "io/size_variable.h"

namespace tokenmill {
namespace {

namespace fs = std::filesystem;

using Tag = std::uint64_t;
constexpr std::uint64_t kMinDiskCacheBytes = 1'000'000;

std::vector<Tag> tags_of(std::uint64_t file, std::uint64_t offset, std::string_view bytes) {
  std::vector<Tag> tags;
  for (std::uint64_t at = 0; at < bytes.size(); at += kExtentBlockBytes)
    tags.push_back(hash64_of_block(bytes.substr(at, kExtentBlockBytes), file + offset + at));
  return tags;
}

/// The data may be private, so no other user may read it at any moment.
File open_private(const fs::path& path) {
  fs::create_directories(path.parent_path());
  if (const int made = ::open(path.c_str(), O_CREAT | O_RDWR | O_CLOEXEC, 0600); made >= 0) close(made);
  return File::touch(path);
}

}  // namespace

fs::path DiskCache::path() { return cache_root() / "remote-ranges.cache"; }

std::shared_ptr<const DiskCache> DiskCache::open() {
  const std::uint64_t bytes = size_variable("TOKENMILL_DISK_CACHE").value_or(0);
  if (bytes == 0) return nullptr;
  require(bytes >= kMinDiskCacheBytes, "TOKENMILL_DISK_CACHE must be 1M or more");
  // A mix may have more datasets than a process may have open files.
  static auto& last = *new std::weak_ptr<const DiskCache>;
  const auto lock = lock_io();
  std::shared_ptr<const DiskCache> cache = last.lock();
  if (!cache || cache->bytes_ != bytes || cache->file_.path() != path() || !cache->file_.is_in_place())
    last = cache = std::make_shared<DiskCache>(bytes);
  return cache;
}

DiskCache::DiskCache(std::uint64_t bytes)
    : file_(open_private(path())), bytes_(bytes), slots_(bytes / (kExtentBlockBytes + sizeof(Tag))) {
  // The tags follow the slots.
  const std::uint64_t size = slots_ * (kExtentBlockBytes + sizeof(Tag));
  if (file_.size() != size) file_.truncate(size);
}

template <typename Visit>
bool DiskCache::for_each_run(const Key& key, std::uint64_t offset, std::uint64_t size, Visit visit) const
    try {
  for (std::uint64_t done = 0; done < size;) {
    const std::uint64_t slot = (key.first_slot + (offset + done) / kExtentBlockBytes) % slots_;
    const std::uint64_t run = std::min(size - done, (slots_ - slot) * kExtentBlockBytes);
    if (!visit(slot, done, run)) return false;
    done += run;
  }
  return true;
} catch (const fs::filesystem_error&) {
  return false;
}

bool DiskCache::read(const Key& key, std::uint64_t offset, std::span<char> into) const {
  return for_each_run(key, offset, into.size(),
                      [&](std::uint64_t slot, std::uint64_t done, std::uint64_t size) {
                        std::vector<Tag> tags((size + kExtentBlockBytes - 1) / kExtentBlockBytes);
                        file_.read_at({reinterpret_cast<char*>(tags.data()), tags.size() * sizeof(Tag)},
                                      slots_ * kExtentBlockBytes + slot * sizeof(Tag));
                        return std::ranges::count(tags, 0) == 0 &&
                               file_.read_at(into.subspan(done, size), slot * kExtentBlockBytes) == size &&
                               tags == tags_of(key.file, offset + done, {&into[done], size});
                      });
}

void DiskCache::write(const Key& key, std::uint64_t offset, std::string_view bytes) const {
  for_each_run(key, offset, bytes.size(), [&](std::uint64_t slot, std::uint64_t done, std::uint64_t size) {
    const std::string_view run = bytes.substr(done, size);
    file_.write_at(run, slot * kExtentBlockBytes);
    file_.write_at(bytes_of<Tag>(tags_of(key.file, offset + done, run)),
                   slots_ * kExtentBlockBytes + slot * sizeof(Tag));
    return true;
  });
}

}  // namespace tokenmill
