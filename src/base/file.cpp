#include "base/file.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <memory>
#include <utility>

#include "base/pages.h"
#include "base/without_sync.h"

namespace tokenmill {
namespace {

namespace fs = std::filesystem;

constexpr mode_t kReadWriteAll = 0666;

template <typename Call>
auto retry_interrupted(Call call) {
  auto result = call();
  while (result < 0 && errno == EINTR) result = call();
  return result;
}

int open_path(const fs::path& path, int flags) {
  return retry_interrupted([&] { return ::open(path.c_str(), flags | O_CLOEXEC, kReadWriteAll); });
}

std::atomic<int (*)()> fault_hook = nullptr;

void inject_fault(const fs::path& path) {
  const auto hook = fault_hook.load(std::memory_order_relaxed);
  if (hook == nullptr) return;
  errno = hook();
  if (errno != 0) throw_file_error("cannot write", path);
}

}  // namespace

void set_fault_hook(int (*hook)()) { fault_hook = hook; }

void throw_file_error(const char* action, const fs::path& path) {
  const std::error_code code(errno, std::generic_category());
  throw fs::filesystem_error(action, path, code);
}

File::File(int descriptor, fs::path path, const char* action)
    : descriptor_(descriptor), path_(std::move(path)) {
  if (descriptor_ < 0) throw_file_error(action, path_);
}

File File::open(const fs::path& path) {
  return {open_path(path, O_RDONLY | O_NONBLOCK), path, "cannot open"};
}

std::optional<File> File::open_if_present(const fs::path& path) {
  const int descriptor = open_path(path, O_RDONLY | O_NONBLOCK);
  if (descriptor < 0 && (errno == ENOENT || errno == ESTALE)) return std::nullopt;
  return File(descriptor, path, "cannot open");
}

std::optional<File> File::create_if_absent(const fs::path& path) {
  const int descriptor = open_path(path, O_RDWR | O_CREAT | O_EXCL);
  if (descriptor < 0 && (errno == EEXIST || errno == ENOENT)) return std::nullopt;
  return File(descriptor, path, "cannot create");
}

File File::create(const fs::path& path) {
  inject_fault(path);
  return {open_path(path, O_RDWR | O_CREAT | O_TRUNC), path, "cannot create"};
}

File File::open_sink(const fs::path& path) { return {open_path(path, O_WRONLY), path, "cannot write"}; }

File File::touch(const fs::path& path) { return {open_path(path, O_RDWR | O_CREAT), path, "cannot create"}; }

File File::duplicate(int descriptor, const fs::path& name) {
  return {fcntl(descriptor, F_DUPFD_CLOEXEC, 0), name, "cannot open"};
}

File::File(File&& other) noexcept
    : descriptor_(std::exchange(other.descriptor_, -1)), path_(std::move(other.path_)) {}

File& File::operator=(File&& other) noexcept {
  std::swap(descriptor_, other.descriptor_);
  std::swap(path_, other.path_);
  return *this;
}

File::~File() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

File File::open_inside(const fs::path& name) const {
  fs::path whole = (path_ / name).lexically_normal();
  return {openat(descriptor_, name.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC), std::move(whole),
          "cannot open"};
}

std::size_t File::read_at(std::span<char> into, std::uint64_t offset) const {
  std::size_t done = 0;
  while (done < into.size()) {
    const ssize_t count = retry_interrupted([&] {
      return pread(descriptor_, &into[done], into.size() - done, static_cast<off_t>(offset + done));
    });
    if (count < 0) throw_file_error("cannot read", path_);
    if (count == 0) break;
    done += static_cast<std::size_t>(count);
  }
  return done;
}

bool File::wait_readable(int milliseconds) const {
  pollfd request{descriptor_, POLLIN, 0};
  return poll(&request, 1, milliseconds) > 0;
}

std::size_t File::read_some(std::span<char> into) const {
  while (true) {
    const ssize_t count = retry_interrupted([&] { return ::read(descriptor_, into.data(), into.size()); });
    if (count >= 0) return static_cast<std::size_t>(count);
    if (errno != EAGAIN) throw_file_error("cannot read", path_);
    wait_readable(-1);
  }
}

void File::write_at(std::string_view bytes, std::uint64_t offset) const {
  while (!bytes.empty()) {
    inject_fault(path_);
    const ssize_t count = retry_interrupted(
        [&] { return pwrite(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(offset)); });
    if (count < 0) throw_file_error("cannot write", path_);
    bytes.remove_prefix(static_cast<std::size_t>(count));
    offset += static_cast<std::uint64_t>(count);
  }
}

void File::write(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = retry_interrupted([&] { return ::write(descriptor_, bytes.data(), bytes.size()); });
    if (count >= 0) {
      bytes.remove_prefix(static_cast<std::size_t>(count));
    } else if (errno == EAGAIN) {
      pollfd request{descriptor_, POLLOUT, 0};
      poll(&request, 1, -1);
    } else {
      throw_file_error("cannot write", path_);
    }
  }
}

void File::start_write_back([[maybe_unused]] std::uint64_t offset,
                            [[maybe_unused]] std::uint64_t size) const noexcept {
#ifdef SYNC_FILE_RANGE_WRITE
  if (WithoutSync::holds()) return;
  sync_file_range(descriptor_, static_cast<off_t>(offset), static_cast<off_t>(size), SYNC_FILE_RANGE_WRITE);
#endif
}

void File::sync() const {
  if (WithoutSync::holds()) return;
  inject_fault(path_);
  // Some network and FUSE file systems cannot sync a folder, and say so with EINVAL.
  if (retry_interrupted([&] { return fsync(descriptor_); }) < 0 && errno != EINVAL && errno != ENOTSUP) {
    throw_file_error("cannot write", path_);
  }
}

void File::truncate(std::uint64_t size) const {
  inject_fault(path_);
  if (ftruncate(descriptor_, static_cast<off_t>(size)) < 0) throw_file_error("cannot write", path_);
}

std::uint64_t File::size() const {
  struct stat status{};
  if (fstat(descriptor_, &status) < 0) throw_file_error("cannot read", path_);
  return static_cast<std::uint64_t>(status.st_size);
}

bool File::is_in_place() const {
  struct stat held{};
  struct stat named{};
  return fstat(descriptor_, &held) == 0 && stat(path_.c_str(), &named) == 0 && held.st_dev == named.st_dev &&
         held.st_ino == named.st_ino;
}

std::string read_file(const fs::path& path) {
  const File file = File::open(path);
  // Files under /proc and pipes report no size, so the size is only a first guess.
  std::string bytes;
  bytes.reserve(file.size() + 1);
#ifdef MADV_HUGEPAGE
  // Faults of small pages would take longer than the reading.
  void* start = bytes.data();
  if (std::size_t room = bytes.capacity(); std::align(kHugePageBytes, kHugePageBytes, start, room) != nullptr)
    madvise(start, room / kHugePageBytes * kHugePageBytes, MADV_HUGEPAGE);
#endif
  bytes.resize(file.size() + 1);
  std::size_t size = 0;
  file.wait_readable(-1);
  while (const std::size_t count = file.read_some(std::span(bytes).subspan(size))) {
    size += count;
    if (size == bytes.size()) bytes.resize(2 * size + 4096);
  }
  bytes.resize(size);
  return bytes;
}

void replace_file(const fs::path& path, std::string_view bytes) {
  const File file = File::create(path.string() + ".new");
  file.write_at(bytes, 0);
  file.sync();
  rename_path(file.path(), path);
  File::open(path.parent_path()).sync();
}

void rename_path(const fs::path& from, const fs::path& to) {
  inject_fault(to);
  if (std::rename(from.c_str(), to.c_str()) < 0) throw_file_error("cannot replace", to);
}

void link_or_copy(const fs::path& from, const fs::path& to) {
  inject_fault(to);
  if (link(from.c_str(), to.c_str()) == 0) return;
  fs::copy_file(from, to);
  File::open(to).sync();
}

bool is_mount_point(const fs::path& folder) {
  // Linux refuses a move between two mounts before it looks for the file, and no file has these names.
  const fs::path name(std::string(NAME_MAX + 1, '-'));
  return std::rename((folder / name).c_str(), (folder / ".." / name).c_str()) != 0 && errno == EXDEV;
}

bool exchange_paths([[maybe_unused]] const fs::path& first, [[maybe_unused]] const fs::path& second) {
  inject_fault(second);
#ifdef RENAME_EXCHANGE
  if (renameat2(AT_FDCWD, first.c_str(), AT_FDCWD, second.c_str(), RENAME_EXCHANGE) == 0) return true;
  if (errno != EINVAL && errno != ENOSYS && errno != ENOTSUP) throw_file_error("cannot replace", second);
#endif
  return false;
}

}  // namespace tokenmill
