// Stands in for libFuzzer: runs the target on each file of a folder.

#include <cstdint>
#include <cstdio>

#include "base/file.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size);

int main(int argc, char** argv) {
  if (argc != 2 || std::filesystem::is_empty(argv[1])) return 2;
  for (const std::filesystem::path& seed : std::filesystem::directory_iterator(argv[1])) {
    std::fprintf(stderr, "%s\n", seed.c_str());
    const std::string bytes = tokenmill::read_file(seed);
    LLVMFuzzerTestOneInput(reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size());
  }
}
