#include "base/file.h"

#include <cerrno>
#include <fstream>

namespace tokenmill {

std::string read_file(const std::filesystem::path& path) {
  std::string bytes(std::filesystem::file_size(path), '\0');
  std::ifstream file(path, std::ios::binary);
  if (!file.read(bytes.data(), static_cast<std::streamsize>(bytes.size()))) {
    throw std::filesystem::filesystem_error("cannot read", path, {errno, std::generic_category()});
  }
  return bytes;
}

}  // namespace tokenmill
