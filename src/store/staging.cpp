#include "store/staging.h"

#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <set>
#include <thread>

#include "base/access.h"
#include "base/printable.h"
#include "store/manifest.h"
#include "store/replace.h"
#include "tokenmill/error.h"

namespace tokenmill {
namespace {

namespace fs = std::filesystem;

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

void drop_lock(const File* lock) {
  if (lock->is_in_place()) unlink(lock->path().c_str());
  delete lock;
}

/// Processes that work on one output at the same time add "-2", "-3" and so on to the first one's folder.
std::string without_number(const std::string& name) {
  const std::size_t dash = name.find_last_not_of("0123456789");
  return dash != name.npos && dash + 1 != name.size() && name[dash] == '-' ? name.substr(0, dash) : name;
}

}  // namespace

Staging::Staging(const fs::path& output, std::function<void()> poll)
    : output_(output), works_inside_(must_stay(output)), poll_(std::move(poll)) {
  fs::create_directories(output.parent_path());
  if (access(output.c_str(), W_OK) != 0 && errno != ENOENT) throw_file_error("cannot write", output);
  try {
    lock_ = {new File(take_lock(hidden("lock"), poll_)), drop_lock};
  } catch (const fs::filesystem_error& error) {
    // Another user's lock file. The claims keep the two apart all the same.
    if (std::error_code absent; !fs::exists(hidden("lock"), absent))
      throw fs::filesystem_error("cannot write", output, error.code());
  }
  claim_scratch();
  if (is_being_replaced(output) || fs::exists(hidden("turn"))) take_turn([&] { finish_replacement(output); });
  // The work is as private as the output, and its files get the same group.
  copy_access(output, scratch(), fs::perms::owner_all);
  folder_ = scratch() / "dataset";
  fs::create_directory(folder_);
}

Staging::~Staging() {
  if (!keep_) claim_->remove_folder();
}

fs::path Staging::hidden(std::string_view role) const {
  return works_inside_ ? hidden_inside(output_, role) : hidden_beside(output_, role);
}

void Staging::claim_scratch() {
  const fs::path first = hidden("new");
  std::set<fs::path> found;
  std::error_code unlisted;
  for (const fs::directory_entry& entry : fs::directory_iterator(first.parent_path(), unlisted)) {
    if (without_number(entry.path()) == first.native()) found.insert(entry);
  }
  for (const fs::path& folder : found) {
    // What another user has left must not stand in the way.
    const fs::path inner = folder / "dataset";
    if (access(folder.c_str(), W_OK) != 0 || (access(inner.c_str(), W_OK) != 0 && errno == EACCES)) continue;
    std::unique_ptr<Claim> claim = Claim::take(folder, poll_);
    if (claim && claim_) claim->remove_folder();
    if (!claim_) claim_ = std::move(claim);
  }
  for (unsigned number = 1; !claim_; ++number) {
    const fs::path folder = number == 1 ? first : hidden("new-" + std::to_string(number));
    if (!found.contains(folder)) claim_ = Claim::take(folder, poll_);
  }
}

bool Staging::exists_for(const fs::path& output) {
  std::error_code absent;
  return fs::exists(hidden_beside(output, "new"), absent) || fs::exists(hidden_inside(output, "new"), absent);
}

std::optional<fs::path> Staging::output_of(const fs::path& scratch) {
  const std::string stem = scratch.stem();
  const fs::path output = scratch.parent_path() / stem.substr(stem.empty() ? 0 : 1);
  return hidden_beside(output, "new") == without_number(scratch) ? std::optional(output) : std::nullopt;
}

void Staging::clear() {
  check_held();
  keep_ = false;
  // The checkpoint and the manifest vouch for the other files, so they must not outlive any of them.
  fs::remove(folder_ / kManifestFile);
  for (const fs::directory_entry& entry : fs::directory_iterator(scratch())) {
    if (entry.path() != folder_ && !Claim::is_own_file(entry.path().filename().native()))
      fs::remove_all(entry);
  }
  fs::remove_all(folder_);
  fs::create_directory(folder_);
}

bool Staging::holds_work() const {
  std::error_code absent;
  return std::ranges::any_of(fs::recursive_directory_iterator(scratch(), absent), [](const auto& entry) {
    return entry.is_regular_file() && !Claim::is_own_file(entry.path().filename().native());
  });
}

void Staging::check_held() const {
  if (claim_->is_held()) return;
  throw DatasetError(
      "the work on " + printable(output_.string()) + " was removed, or taken over by another process",
      "Run the command again once no other one writes there.");
}

void Staging::with_turn_on(const fs::path& turn, FunctionRef<void()> change) const {
  std::unique_ptr<Claim> claim;
  while (!claim) claim = Claim::take(turn, poll_);
  try {
    check_held();
    change();
  } catch (...) {
    claim->remove_folder();
    throw;
  }
  claim->remove_folder();
}

void Staging::take_turn(FunctionRef<void()> change) const { with_turn_on(hidden("turn"), change); }

void Staging::publish_as(const fs::path& output, const std::function<void()>& check) {
  with_turn_on(output == output_ ? hidden("turn") : hidden_beside(output, "turn"), [&] {
    finish_replacement(output);
    check_replaceable(output);
    if (check) check();
    copy_access_below(output, folder_);
    copy_access(output, folder_);
    works_inside_ || must_stay(output) ? replace_contents(folder_, output) : replace_folder(folder_, output);
  });
  keep_ = false;
}

}  // namespace tokenmill
