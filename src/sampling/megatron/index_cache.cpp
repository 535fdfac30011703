#include "sampling/megatron/index_cache.h"

#include "base/hash.h"
#include "base/printable.h"
#include "store/staging.h"
#include "tokenmill/error.h"

namespace tokenmill {

CachedIndex::CachedIndex(const std::filesystem::path& folder, FunctionRef<std::string()> key,
                         std::uint64_t size, FunctionRef<void(std::span<std::uint32_t>)> fill) {
  const auto make = [&] {
    made_.resize(size);
    fill({made_.data(), size});
    numbers_ = made_.span();
  };
  if (folder.empty()) {
    make();
    return;
  }
  path_ = resolve_output(folder) / (hash128("version 1 " + key()) + ".tokenmill-index");
  if (map(size)) return;
  const Staging staging(path_, [] {});
  if (map(size)) return;
  make();
  const File file = File::create(staging.scratch() / "index");
  file.write_at(bytes_of(numbers_), 0);
  file.sync();
  rename_path(file.path(), path_);
  if (map(size)) made_ = {};
}

bool CachedIndex::map(std::uint64_t size) {
  if (!std::filesystem::exists(path_)) return false;
  const File file = File::open(path_);
  if (file.size() != size * sizeof(std::uint32_t)) return false;
  mapped_ = MappedFile(file);
  numbers_ = {reinterpret_cast<const std::uint32_t*>(mapped_.bytes().data()), size};
  return true;
}

void CachedIndex::refuse() const {
  throw DatasetError("the cached index " + printable(path_.string()) + " is damaged", "Remove it.");
}

}  // namespace tokenmill
