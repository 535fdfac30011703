#include "base/cache_root.h"

#include <cstdlib>

#include "tokenmill/error.h"

namespace tokenmill {

std::filesystem::path cache_root() {
  const auto variable = [](const char* name) -> std::filesystem::path {
    const char* value = std::getenv(name);
    return value != nullptr ? value : "";
  };
  if (auto own = variable("TOKENMILL_CACHE"); !own.empty()) return own;
  if (const auto xdg = variable("XDG_CACHE_HOME"); xdg.is_absolute()) return xdg / "tokenmill";
  if (const auto home = variable("HOME"); !home.empty()) return home / ".cache/tokenmill";
  throw Error("there is no cache folder, since HOME is not set", "Set TOKENMILL_CACHE, or name an output.");
}

}  // namespace tokenmill
