#include "encoders/file_log.h"

#include "base/mapped_file.h"
#include "records/fingerprint.h"

namespace tokenmill {

void log_file(const std::string& path, std::string& log) {
  log.append(path).append(1, '\0').append(signature_of({path}).content).append(1, '\0');
}

bool are_as_logged(const std::filesystem::path& log, const std::function<void()>& poll) {
  constexpr std::size_t kEntriesPerPoll = 1024;
  const MappedFile file(File::open(log));
  std::string_view rest = file.bytes();
  std::string present;
  for (std::size_t count = 1; !rest.empty(); ++count) {
    present.clear();
    log_file(std::string(rest.substr(0, rest.find('\0'))), present);
    if (!rest.starts_with(present)) return false;
    rest.remove_prefix(present.size());
    if (count % kEntriesPerPoll != 0) continue;
    MappedFile::release(file.bytes());
    poll();
  }
  return true;
}

}  // namespace tokenmill
