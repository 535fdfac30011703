#include "encoders/file_log.h"

#include "base/file.h"
#include "records/fingerprint.h"

namespace tokenmill {
namespace {

/// A change within the same tick of the clock would leave a file's times alone, so a new file is hashed too.
constexpr char kHashMark = '#';

/// Without the inode, which some mounts number anew each time.
std::string stamp_of(const FileSignature& signature) {
  return signature.inode.substr(0, signature.inode.rfind('-'));
}

std::string hash_of_file(const std::string& path) try {
  if (!std::filesystem::is_regular_file(path)) return {};
  return hash_input({path}, kWholeInput, [] {}).hex();
} catch (const std::filesystem::filesystem_error&) {
  return {};  // Its reader says why.
}

bool is_as_logged(const std::string& path, std::string_view logged) {
  const std::size_t mark = logged.find(kHashMark);
  return stamp_of(signature_of({path})) == logged.substr(0, mark) &&
         (mark == logged.npos || hash_of_file(path) == logged.substr(mark + 1));
}

bool is_unedited(const std::string& path, std::string_view logged) {
  const std::string size_and_time = signature_of({path}).content;
  if (logged.empty() || size_and_time.empty()) return true;
  const std::size_t mark = logged.find(kHashMark);
  return mark == logged.npos ? logged.starts_with(size_and_time)
                             : hash_of_file(path) == logged.substr(mark + 1);
}

}  // namespace

void log_file(const std::string& path, std::string& log) {
  const FileSignature signature = signature_of({path});
  log.append(path).append(1, '\0').append(stamp_of(signature));
  if (signature.trusted != signature.inode) log.append(1, kHashMark).append(hash_of_file(path));
  log += '\0';
}

void FileLogCheck::add(std::string_view block) {
  constexpr std::size_t kEntriesPerPoll = 1024;
  if (changed_) return;
  rest_ += block;
  std::size_t done = 0;
  for (std::size_t count = 1; !changed_; ++count) {
    const std::size_t middle = rest_.find('\0', done);
    const std::size_t end = middle == rest_.npos ? middle : rest_.find('\0', middle + 1);
    if (end == rest_.npos) break;
    std::string path = rest_.substr(done, middle - done);
    const std::string_view logged = std::string_view(rest_).substr(middle + 1, end - middle - 1);
    if (!(notices_ == Notices::edits ? is_unedited : is_as_logged)(path, logged)) changed_ = std::move(path);
    done = end + 1;
    if (count % kEntriesPerPoll == 0) poll_();
  }
  rest_.erase(0, done);
}

bool are_as_logged(const std::filesystem::path& log, const std::function<void()>& poll) {
  const File file = File::open(log);
  FileLogCheck check(poll);
  std::string block(std::size_t{1} << 20, '\0');
  for (std::uint64_t at = 0, size = 0; (size = file.read_at(block, at)) != 0; at += size)
    check.add(std::string_view(block).substr(0, size));
  return check.holds();
}

}  // namespace tokenmill
