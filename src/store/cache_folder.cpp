#include "store/cache_folder.h"

#include <cstdlib>

#include "tokenmill/error.h"

namespace tokenmill {
namespace {

namespace fs = std::filesystem;

fs::path from_environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

}  // namespace

fs::path cache_folder() {
  if (const fs::path own = from_environment("TOKENMILL_CACHE"); !own.empty()) return own / "datasets";
  if (const fs::path xdg = from_environment("XDG_CACHE_HOME"); xdg.is_absolute())
    return xdg / "tokenmill/datasets";
  if (const fs::path home = from_environment("HOME"); !home.empty())
    return home / ".cache/tokenmill/datasets";
  throw Error("there is no cache folder, since HOME is not set", "Set TOKENMILL_CACHE, or name an output.");
}

}  // namespace tokenmill
