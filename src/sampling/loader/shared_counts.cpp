#include "sampling/loader/shared_counts.h"

#include <fcntl.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <optional>
#include <span>
#include <thread>

#include "base/file.h"
#include "base/hash.h"
#include "base/threads.h"
#include "sampling/numbers.h"
#include "store/cache_folder.h"
#include "tokenmill/error.h"

namespace tokenmill {
namespace {

namespace fs = std::filesystem;

/// A slice takes well under a second. A process that holds one for this long is stopped, and is not waited
/// for.
constexpr std::chrono::seconds kPatience{30};

/// The kernel drops the lock with its process. Where there are no locks, it counts as taken.
class RangeLock {
 public:
  RangeLock(const File& file, std::uint64_t offset, std::uint64_t size) : file_(file) {
    range_.l_start = static_cast<off_t>(offset);
    range_.l_len = static_cast<off_t>(size);
    is_taken_ = set(F_WRLCK) || (errno != EAGAIN && errno != EACCES);
  }
  RangeLock(const RangeLock&) = delete;
  RangeLock& operator=(const RangeLock&) = delete;
  ~RangeLock() { set(F_UNLCK); }

  bool is_taken() const noexcept { return is_taken_; }

 private:
  bool set(int type) noexcept {
    range_.l_type = static_cast<decltype(range_.l_type)>(type);
    return fcntl(file_.descriptor(), F_OFD_SETLK, &range_) == 0;
  }

  const File& file_;
  struct flock range_{};
  bool is_taken_;
};

/// The file has a record for each slice: its counts, and their checksum. One that is missing, half written or
/// damaged fails that check, and is made again.
class CountsFile {
 public:
  CountsFile(const CountingJob& job, File file, std::span<std::uint64_t> counts)
      : job_(job), file_(std::move(file)), counts_(counts), seed_(hash64(job.key)) {}

  /// Returns false if another process is at work on it.
  bool fill(std::uint64_t slice, bool ignores_others) const {
    if (read(slice)) return true;
    const RangeLock lock(file_, offset_of(slice), offset_of(1));
    if (!lock.is_taken() && !ignores_others) return false;
    if (read(slice)) return true;
    const std::span<std::uint64_t> counts = counts_of(slice);
    for (std::size_t i = 0; i < counts.size(); ++i) counts[i] = job_.count(slice * job_.slice_size + i);
    std::vector<std::uint64_t> record(counts.begin(), counts.end());
    record.push_back(checksum_of(counts, slice));
    try {
      file_.write_at(bytes_of<std::uint64_t>(record), offset_of(slice));
    } catch (const fs::filesystem_error&) {
      return true;  // A full disk only costs the others time.
    }
    return true;
  }

 private:
  std::uint64_t offset_of(std::uint64_t slice) const {
    return slice * (job_.slice_size + 1) * sizeof(std::uint64_t);
  }
  std::span<std::uint64_t> counts_of(std::uint64_t slice) const {
    return counts_.subspan(slice * job_.slice_size,
                           std::min(job_.slice_size, job_.size - slice * job_.slice_size));
  }
  std::uint64_t checksum_of(std::span<const std::uint64_t> counts, std::uint64_t slice) const {
    return hash64(bytes_of(counts), seed_ + slice);
  }

  bool read(std::uint64_t slice) const {
    const std::span<std::uint64_t> counts = counts_of(slice);
    std::vector<std::uint64_t> record(counts.size() + 1);
    try {
      file_.read_at({reinterpret_cast<char*>(record.data()), record.size() * sizeof(std::uint64_t)},
                    offset_of(slice));
    } catch (const fs::filesystem_error&) {
      return false;  // On NFS, after the cache has been cleared.
    }
    std::copy_n(record.begin(), counts.size(), counts.begin());
    return checksum_of(counts, slice) == record.back();
  }

  const CountingJob& job_;
  File file_;
  std::span<std::uint64_t> counts_;
  std::uint64_t seed_;
};

std::optional<File> open_counts_file(const std::string& key) try {
  fs::create_directories(counts_folder());
  return File::touch(counts_folder() / hash128(key));
} catch (const std::runtime_error&) {
  return std::nullopt;
}

}  // namespace

std::vector<std::uint64_t> shared_counts(const CountingJob& job, const std::function<void()>& poll) {
  std::vector<std::uint64_t> counts(job.size);
  const std::uint64_t slices = divide_up(job.size, job.slice_size);
  std::optional<File> opened = slices > 1 ? open_counts_file(job.key) : std::nullopt;
  if (!opened) {
    parallel_for(counts.size(), default_threads(), [&](std::size_t i) { counts[i] = job.count(i); }, poll);
    return counts;
  }

  const CountsFile file(job, std::move(*opened), counts);
  const auto first = static_cast<std::uint64_t>(job.start * static_cast<double>(slices));
  std::vector<std::uint64_t> missing(slices);
  for (std::uint64_t i = 0; i < slices; ++i) missing[i] = (first + i) % slices;
  for (auto progress = std::chrono::steady_clock::now(); !missing.empty();) {
    const bool ignores_others = std::chrono::steady_clock::now() - progress > kPatience;
    const auto fill = [&](std::size_t i) {
      if (file.fill(missing[i], ignores_others)) missing[i] = slices;
    };
    parallel_for(missing.size(), default_threads(), fill, poll);
    if (std::erase(missing, slices) != 0) {
      progress = std::chrono::steady_clock::now();
    } else {
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
      if (poll) poll();
    }
  }
  return counts;
}

void forget_counts(const std::string& key) try {
  fs::remove(counts_folder() / hash128(key));
} catch (const std::runtime_error&) {
  return;  // Then they were not kept either.
}

}  // namespace tokenmill
