// Any files either open as a dataset or a pair whose rows can all be read, or are refused.

#include "base/hash.h"
#include "fuzz_files.h"
#include "store/verify.h"
#include "tokenmill/error.h"

using namespace tokenmill;

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const ScratchFolder folder;
  unpack_files(data, size, folder);
  for (const std::filesystem::path& path : {folder.path(), folder.path() / "input_ids"}) {
    try {
      verify(path, 3, [] {});
      const Dataset dataset = Dataset::open(path);
      for (std::uint64_t row = 0; row < dataset.size(); ++row) {
        for (std::size_t column = 0; column < dataset.columns().size(); ++column)
          hash64(dataset.cell(row, column).bytes());
        dataset.origin(row);
        dataset.ids(row);
      }
    } catch (const DatasetError&) {
      continue;
    } catch (const std::filesystem::filesystem_error&) {
      continue;
    }
  }
  return 0;
}
