#include "store/staging.h"

#include <sys/file.h>

#include <cerrno>
#include <chrono>
#include <thread>

#include "base/access.h"
#include "base/printable.h"
#include "store/manifest.h"
#include "tokenmill/error.h"

namespace tokenmill {
namespace {

namespace fs = std::filesystem;

fs::path beside(const fs::path& output, std::string_view role) {
  return output.parent_path() / ("." + output.filename().string() + ".tokenmill-" + std::string(role));
}

// The kernel drops such a lock with its process, so a killed build never blocks the next.
File take_lock(const fs::path& path, const std::function<void()>& poll) {
  while (true) {
    File lock = File::touch(path);
    while (flock(lock.descriptor(), LOCK_EX | LOCK_NB) < 0) {
      if (errno != EWOULDBLOCK && errno != EINTR) {
        const bool unsupported = errno == ENOSYS || errno == ENOLCK || errno == ENOTSUP;
        if (!unsupported) throw_file_error("cannot lock", path);
        break;  // Lustre without its flock option: building must still be possible.
      }
      if (poll) poll();
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
    // The last holder removes the file, and a lock on a removed file excludes nobody.
    if (lock.is_in_place()) return lock;
  }
}

void finish_interrupted_replacement(const fs::path& output) {
  const fs::path old = beside(output, "old");
  if (!fs::exists(old)) return;
  if (fs::exists(output)) {
    fs::remove_all(old);
  } else {
    rename_path(old, output);
  }
}

}  // namespace

Staging::Staging(const fs::path& output, const std::function<void()>& poll)
    : scratch_(beside(output, "new")), folder_(scratch_ / "dataset") {
  fs::create_directories(output.parent_path());
  lock_ = take_lock(beside(output, "lock"), poll);
  finish_interrupted_replacement(output);
  fs::create_directories(scratch_);
  // The work is as private as the output, and its files get the same group.
  copy_access(output, scratch_, fs::perms::owner_all);
  fs::create_directory(folder_);
}

Staging::~Staging() {
  std::error_code ignored;
  if (!keep_) fs::remove_all(scratch_, ignored);
  fs::remove(lock_.path(), ignored);
}

bool Staging::exists_for(const fs::path& output) { return fs::exists(beside(output, "new")); }

std::optional<fs::path> Staging::output_of(const fs::path& scratch) {
  const std::string stem = scratch.stem();
  const fs::path output = scratch.parent_path() / stem.substr(stem.empty() ? 0 : 1);
  return beside(output, "new") == scratch ? std::optional(output) : std::nullopt;
}

void Staging::clear() {
  keep_ = false;
  // The checkpoint and the manifest vouch for the other files, so they must not outlive any of them.
  fs::remove(folder_ / kManifestFile);
  for (const fs::directory_entry& entry : fs::directory_iterator(scratch_)) {
    if (entry.path() != folder_) fs::remove_all(entry);
  }
  fs::remove_all(folder_);
  fs::create_directory(folder_);
}

void Staging::publish_as(const fs::path& output) {
  check_replaceable(output);
  copy_access(output, folder_);
  if (!fs::exists(output) || fs::is_empty(output)) {
    rename_path(folder_, output);
  } else if (!exchange_paths(folder_, output)) {
    replace_in_two_steps(folder_, output);
  }
  keep_ = false;
  File::open(output.parent_path()).sync();
}

fs::path resolve_output(const fs::path& output) {
  check_local(output);
  fs::path resolved = fs::weakly_canonical(fs::absolute(output));
  return resolved.has_filename() ? resolved : resolved.parent_path();
}

void replace_in_two_steps(const fs::path& staged, const fs::path& output) {
  const fs::path old = beside(output, "old");
  rename_path(output, old);
  try {
    rename_path(staged, output);
  } catch (const fs::filesystem_error&) {
    rename_path(old, output);
    throw;
  }
  File::open(output.parent_path()).sync();
  // Renamed first, so that a crash cannot leave half a dataset where readers look.
  rename_path(old, staged);
}

std::optional<File> open_published(const fs::path& path) {
  // The second look at `path` is for a replacement that ended between the first two.
  for (const fs::path& folder : {path, beside(resolve_output(path), "old"), path}) {
    try {
      if (fs::exists(folder / kManifestFile)) return File::open(folder);
    } catch (const fs::filesystem_error& error) {
      if (error.code() != std::errc::no_such_file_or_directory) throw;
    }
  }
  return std::nullopt;
}

}  // namespace tokenmill
