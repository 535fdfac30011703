#include "base/cache_root.h"

#include "base/environment.h"
#include "tokenmill/error.h"

namespace tokenmill {

std::filesystem::path cache_root() {
  if (std::filesystem::path own = environment_variable("TOKENMILL_CACHE"); !own.empty()) return own;
  if (const std::filesystem::path xdg = environment_variable("XDG_CACHE_HOME"); xdg.is_absolute())
    return xdg / "tokenmill";
  if (const std::filesystem::path home = environment_variable("HOME"); !home.empty())
    return home / ".cache/tokenmill";
  throw Error("there is no cache folder, since HOME is not set", "Set TOKENMILL_CACHE, or name an output.");
}

}  // namespace tokenmill
