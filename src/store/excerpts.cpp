#include "store/excerpts.h"

#include "base/cache_root.h"
#include "base/file.h"
#include "base/hash.h"

namespace tokenmill {

std::filesystem::path excerpts_folder() { return cache_root() / "excerpts"; }

void save_excerpt(std::string_view text) try {
  const std::filesystem::path folder = excerpts_folder();
  std::filesystem::create_directories(folder);
  std::filesystem::permissions(folder, std::filesystem::perms::owner_all);
  File::create(folder / hash128(text)).write(text);
} catch (const std::runtime_error&) {
  return;  // The report then has the row's origin alone.
}

std::string find_excerpt(std::string_view hash) try {
  // The name comes from a manifest, and must not lead out of the folder.
  if (hash.empty() || hash.find_first_not_of("0123456789abcdef") != hash.npos) return {};
  std::string text = read_file(excerpts_folder() / hash);
  return hash128(text) == hash ? text : "";
} catch (const std::runtime_error&) {
  return {};
}

}  // namespace tokenmill
