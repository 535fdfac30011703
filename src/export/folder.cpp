#include "export/folder.h"

#include <map>
#include <set>
#include <string>

#include "base/access.h"
#include "base/json.h"
#include "base/printable.h"
#include "export/export.h"
#include "store/outputs.h"
#include "store/replace.h"
#include "tokenmill/error.h"

namespace tokenmill::exporting {
namespace {

namespace fs = std::filesystem;

/// Hidden, so that no trainer takes it for data. With kHiddenPrefix it would not be published in place.
constexpr std::string_view kListFile = ".tokenmill_export.json";

/// What the system, or tokenmill's own work, leaves in any folder.
bool is_nobodys(const std::string& name) {
  return name.starts_with(kHiddenPrefix) || name.starts_with(".nfs") || name == ".DS_Store" ||
         name == kLostAndFound;
}

/// What `datasets` keeps beside the files that it maps. It would be stale after the next export.
bool is_readers_cache(const std::string& name) {
  constexpr std::string_view kPrefix = "cache-";
  constexpr std::size_t kFingerprintDigits = 16;
  return name.starts_with(kPrefix) && name.ends_with(".arrow") &&
         name.find_first_not_of("0123456789abcdef", kPrefix.size()) == kPrefix.size() + kFingerprintDigits;
}

/// The size of each file, and 0 for each folder.
using Listed = std::map<fs::path, std::uint64_t>;

Listed listed_in(const fs::path& output) {
  Listed listed;
  if (!fs::is_regular_file(output / kListFile)) return listed;
  try {
    const Json list = Json::parse(read_file(output / kListFile));
    for (const auto& [name, bytes] : list.at("files").as_object()) {
      listed[name] = bytes.as_count();
      listed.try_emplace(fs::path(name).parent_path());
    }
  } catch (const JsonError&) {
    listed.clear();
  }
  return listed;
}

void check_holds_only(const Listed& listed, const fs::path& output, const fs::path& inner) {
  for (const fs::directory_entry& entry : fs::directory_iterator(output / inner)) {
    const std::string name = entry.path().filename();
    if (is_nobodys(name) || (!listed.empty() && (inner / name == kListFile || is_readers_cache(name))))
      continue;
    if (listed.empty()) {
      throw Error(printable(output.string()) + " exists and is not an earlier export",
                  "It is never overwritten: choose another output, or remove it yourself.");
    }
    const auto found = listed.find(inner / name);
    if (found != listed.end() && entry.is_directory()) {
      check_holds_only(listed, output, inner / name);
    } else if (found == listed.end() || !entry.is_regular_file() || entry.file_size() != found->second) {
      throw Error(printable(entry.path().string()) + " is not as an export left it, and would be lost",
                  "The output is replaced as a whole: move that away, or choose another output.");
    }
  }
}

void check_is_export(const fs::path& output) {
  // A replacement that was killed has made this check, and the next one makes it again.
  if (!fs::exists(output) || is_being_replaced(output)) return;
  if (!fs::is_directory(output))
    throw Error(printable(output.string()) + " exists and is not a folder", "Choose another output.");
  check_holds_only(listed_in(output), output, {});
}

std::set<fs::path> names_in(const fs::path& folder) {
  std::set<fs::path> names;
  for (const auto& entry : fs::exists(folder) ? fs::directory_iterator(folder) : fs::directory_iterator()) {
    if (!is_nobodys(entry.path().filename())) names.insert(entry.path().filename());
  }
  return names;
}

fs::path checked_output(const fs::path& output) {
  check_export_output(output);
  return resolve_output(output);
}

}  // namespace

void OutputFile::append(std::string_view bytes) {
  constexpr std::uint64_t kWindow = std::uint64_t{2} << 20;
  file_.write_at(bytes, size_);
  size_ += bytes.size();
  const std::uint64_t due = size_ / kWindow * kWindow;
  if (due > sent_to_disk_) file_.start_write_back(sent_to_disk_, due - sent_to_disk_);
  sent_to_disk_ = due;
}

Folder::Folder(const fs::path& output, std::function<void()> poll)
    : output_(checked_output(output)), poll_(std::move(poll)), staging_(output_, poll_) {
  staging_.clear();
}

fs::path Folder::place(const fs::path& name) const {
  fs::path path = staging_.folder() / name;
  fs::create_directories(path.parent_path());
  if (fs::exists(path))
    throw Error("two splits would be written to " + quote(name.string()), "Rename one of them.");
  return path;
}

void Folder::write(const fs::path& name, std::string_view content) const {
  File::create(place(name)).write(content);
}

std::uint64_t Folder::publish(std::string_view format) {
  const fs::path& staged = staging_.folder();
  std::map<std::string, Json> files;
  std::uint64_t bytes = 0;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(staged)) {
    poll_();
    File::open(entry).sync();
    if (entry.is_directory()) continue;
    files.emplace(entry.path().lexically_relative(staged), entry.file_size());
    bytes += entry.file_size();
  }
  const Json list = Json::object({{"format", format}, {"files", Json::Object(files.begin(), files.end())}});
  replace_file(staged / kListFile, list.dump(2) + "\n");
  File::open(staged).sync();

  staging_.take_turn([&] {
    finish_replacement(output_);
    check_is_export(output_);
    copy_access_below(output_, staged);
    copy_access(output_, staged);
    std::set<fs::path> stale = names_in(output_);
    for (const fs::path& name : names_in(staged)) stale.erase(name);
    must_stay(output_) ? replace_contents(staged, output_) : replace_folder(staged, output_);
    // They are left only where the folder itself had to stay.
    for (const fs::path& name : stale) fs::remove_all(output_ / name);
  });
  return bytes;
}

}  // namespace tokenmill::exporting

namespace tokenmill {

void check_export_output(const std::filesystem::path& output) {
  if (output.empty()) throw std::invalid_argument("the output is empty; name a folder");
  exporting::check_is_export(resolve_output(output));
  check_writable(output);
}

}  // namespace tokenmill
