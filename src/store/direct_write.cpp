#include "store/direct_write.h"

#include <fcntl.h>

#include <cstdint>

namespace tokenmill {
namespace {

constexpr std::size_t kDirectAlignment = 4096;

/// Returns how many of the bytes it has written.
std::size_t write_whole_pages(const File& file, std::string_view bytes) {
  if (reinterpret_cast<std::uintptr_t>(bytes.data()) % kDirectAlignment != 0) return 0;
  const int flags = fcntl(file.descriptor(), F_GETFL);
  if (flags < 0 || fcntl(file.descriptor(), F_SETFL, flags | O_DIRECT) < 0) return 0;
  std::size_t size = bytes.size() - bytes.size() % kDirectAlignment;
  try {
    file.write_at(bytes.substr(0, size), 0);
  } catch (const std::filesystem::filesystem_error&) {
    size = 0;  // Some file systems refuse only now. The plain write meets any true fault again.
  }
  if (fcntl(file.descriptor(), F_SETFL, flags) < 0) throw_file_error("cannot write", file.path());
  return size;
}

}  // namespace

void write_directly(const File& file, std::string_view bytes) {
  const std::size_t done = write_whole_pages(file, bytes);
  file.write_at(bytes.substr(done), done);
}

}  // namespace tokenmill
