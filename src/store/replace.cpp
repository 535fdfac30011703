#include "store/replace.h"

#include <unistd.h>

#include <cerrno>

#include "store/manifest.h"
#include "store/outputs.h"

namespace tokenmill {
namespace {

namespace fs = std::filesystem;

/// Readers use the folder "next" meanwhile, so each step can be repeated after a kill.
void move_next_up(const fs::path& output) {
  const fs::path next = hidden_inside(output, "next");
  const fs::path done = hidden_inside(output, "done");
  for (const fs::path& name : listed_entries(output)) fs::remove_all(output / name);
  fs::remove(output / kManifestFile);
  for (const fs::directory_entry& entry : fs::directory_iterator(next))
    fs::remove_all(output / entry.path().filename());
  link_dataset(next, output);
  rename_path(next, done);
  fs::remove_all(done);
}

}  // namespace

void link_dataset(const fs::path& from, const fs::path& to) {
  for (const fs::directory_entry& entry : fs::directory_iterator(from)) {
    const fs::path name = entry.path().filename();
    // The manifest comes last, so that a folder that has one is whole.
    if (name == kManifestFile || name == kLostAndFound || name.native().starts_with(kHiddenPrefix) ||
        name.native().starts_with(".nfs"))
      continue;
    if (entry.is_directory()) {
      fs::create_directory(to / name);
      link_dataset(entry, to / name);
    } else {
      link_or_copy(entry, to / name);
    }
  }
  File::open(to).sync();
  if (!fs::exists(from / kManifestFile)) return;
  const fs::path draft = hidden_inside(to, "manifest");
  fs::remove(draft);
  link_or_copy(from / kManifestFile, draft);
  rename_path(draft, to / kManifestFile);
  File::open(to).sync();
}

fs::path hidden_beside(const fs::path& output, std::string_view role) {
  return output.parent_path() / ("." + output.filename().string()).append(kHiddenPrefix).append(role);
}

fs::path hidden_inside(const fs::path& output, std::string_view role) {
  return output / std::string(kHiddenPrefix).append(role);
}

bool must_stay(const fs::path& output) {
  std::error_code gone;
  if (!fs::is_directory(output, gone)) return false;
  // Where another process works inside, this one must meet it there.
  return is_mount_point(output) || fs::equivalent(output, ".", gone) ||
         access(output.parent_path().c_str(), W_OK) != 0 || fs::exists(output / kLostAndFound, gone) ||
         fs::exists(hidden_inside(output, "new"), gone);
}

void replace_folder(const fs::path& staged, const fs::path& output) {
  try {
    if (!fs::exists(output) || fs::is_empty(output)) {
      rename_path(staged, output);
    } else if (!exchange_paths(staged, output)) {
      replace_in_two_steps(staged, output);
    }
  } catch (const fs::filesystem_error& error) {
    // Only trying shows that a folder cannot move: one from a container's image, or another user's in /tmp.
    if (error.code() != std::errc::cross_device_link && error.code() != std::errc::operation_not_permitted)
      throw;
    return replace_contents(staged, output);
  }
  File::open(output.parent_path()).sync();
}

void replace_in_two_steps(const fs::path& staged, const fs::path& output) {
  const fs::path old = hidden_beside(output, "old");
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

void replace_contents(const fs::path& staged, const fs::path& output) {
  rename_path(staged, hidden_inside(output, "next"));
  File::open(output).sync();
  move_next_up(output);
}

bool is_being_replaced(const fs::path& output) {
  std::error_code absent;
  return fs::exists(hidden_beside(output, "old"), absent) ||
         fs::exists(hidden_inside(output, "next"), absent);
}

void finish_replacement(const fs::path& output) {
  if (const fs::path old = hidden_beside(output, "old"); fs::exists(old))
    // A job's script may have made an empty folder since.
    fs::exists(output) && !fs::is_empty(output) ? void(fs::remove_all(old)) : rename_path(old, output);
  if (!fs::is_directory(output)) return;
  fs::remove_all(hidden_inside(output, "done"));
  if (fs::exists(hidden_inside(output, "next"))) move_next_up(output);
}

std::optional<File> open_published(const fs::path& path) {
  const fs::path place = resolve_output(path);
  // A split is replaced together with the folder that it is in.
  const fs::path next_split = hidden_inside(place.parent_path(), "next") / place.filename();
  const fs::path old_split = hidden_beside(place.parent_path(), "old") / place.filename();
  // The second round is for a replacement that went on during the first.
  for (int round = 0; round < 2; ++round) {
    for (const fs::path& folder :
         {hidden_inside(path, "next"), next_split, path, hidden_beside(place, "old"), old_split}) {
      std::error_code unreadable;
      if (folder == path ? !fs::exists(path / kManifestFile)
                         : !fs::exists(folder / kManifestFile, unreadable))
        continue;
      if (std::optional<File> opened = File::open_if_present(folder)) return opened;
    }
  }
  return std::nullopt;
}

}  // namespace tokenmill
