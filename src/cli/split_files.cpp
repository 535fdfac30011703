#include "cli/split_files.h"

#include <array>
#include <stdexcept>

#include "base/access.h"
#include "base/mapped_file.h"
#include "base/printable.h"
#include "base/text.h"
#include "cli/terminal.h"
#include "sampling/splits.h"

namespace tokenmill::cli {

namespace fs = std::filesystem;

namespace {

fs::path resolve_file(const fs::path& path) {
  fs::path place = resolve_output(path);
  if (!fs::is_directory(place)) return place;
  throw fs::filesystem_error("cannot write", path, std::make_error_code(std::errc::is_a_directory));
}

}  // namespace

PendingFile::PendingFile(const fs::path& path)
    : place_(resolve_file(path)),
      staging_((defer_interrupts(), place_), check_interrupt),
      file_(File::create(staging_.scratch() / place_.filename().concat(".part"))) {
  copy_access(place_, file_.path());
}

void PendingFile::publish() const try {
  rename_path(file_.path(), place_);
} catch (const fs::filesystem_error& error) {
  // A file that is mounted into a container, or is another user's in /tmp, can only be written over.
  if (error.code() != std::errc::device_or_resource_busy &&
      error.code() != std::errc::operation_not_permitted)
    throw;
  const File target = File::open_sink(place_);
  target.truncate(0);
  target.write(MappedFile(file_).bytes());
}

bool is_sink(const fs::path& path) { return fs::is_other(path); }

void write_whole(const fs::path& path, FunctionRef<void(const File&)> write) {
  if (is_sink(path)) return write(File::open_sink(path));
  const PendingFile pending(path);
  write(pending.file());
  pending.publish();
}

void SplitFiles::add(const fs::path& path, std::uint64_t size, FunctionRef<std::string(const File&)> write) {
  const std::string shown = printable(path.string());
  if (size == 0) {
    const bool has_old_file = fs::is_regular_file(path);
    if (has_old_file) of_empty_splits_.push_back(path);
    messages_.emplace_back(has_old_file ? "removed" : "skipped", shown + ": the split is empty");
  } else {
    messages_.emplace_back("wrote", shown + " (" + write(files_.emplace_back(path).file()) + ")");
  }
}

void SplitFiles::publish() const {
  for (const fs::path& path : of_empty_splits_) fs::remove(path);
  // The first is replaced in one step. A file that cannot be removed is written over.
  std::error_code stays;
  for (std::size_t i = 1; i < files_.size(); ++i) fs::remove(files_[i].place(), stays);
  for (const PendingFile& file : files_) file.publish();
  for (const auto& [verb, text] : messages_) say(verb, text);
}

void write_row_splits(const fs::path& folder, std::string_view extension, std::string_view split,
                      const Dataset& dataset,
                      FunctionRef<void(std::uint64_t, std::uint64_t, const File&)> write) {
  if (folder.empty() || folder == "-")
    throw std::invalid_argument("--split needs a folder to write into (-o)");
  constexpr std::array kNames{"train", "validation", "test"};
  const Splits splits = core_splits(split, dataset.size());
  for (const char* name : kNames) {
    const fs::path file = (folder / name).concat(extension);
    resolve_file(file);
    check_sparing(file, dataset);
  }
  SplitFiles files;
  for (std::size_t i = 0; i < splits.size(); ++i) {
    const RowRange range = splits[i].value_or(RowRange());
    files.add((folder / kNames[i]).concat(extension), range.size(), [&](const File& file) {
      write(range.first, range.end, file);
      return count_of(range.size(), "document");
    });
  }
  files.publish();
}

}  // namespace tokenmill::cli
