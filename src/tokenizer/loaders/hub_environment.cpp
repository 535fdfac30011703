#include "tokenizer/loaders/hub_environment.h"

#include <pwd.h>
#include <unistd.h>

#include <algorithm>
#include <string>
#include <vector>

#include "base/ascii.h"
#include "base/environment.h"
#include "base/text.h"

namespace tokenmill {
namespace {

/// A variable that is empty counts as set.
std::string variable_or(const std::string& name, const std::string& otherwise) {
  const char* const value = std::getenv(name.c_str());
  return value != nullptr ? value : otherwise;
}

/// Python's os.path.expanduser. wordexp() would also split words, and drop quotes and unset variables.
std::string expand_user(const std::string& path) {
  if (!path.starts_with('~')) return path;
  const std::size_t end = std::min(path.find('/'), path.size());
  const char* home = end == 1 ? std::getenv("HOME") : nullptr;
  passwd entry{};
  std::vector<char> strings(std::size_t{16} << 10);
  if (home == nullptr) {
    passwd* found = nullptr;
    if (end == 1) {
      getpwuid_r(getuid(), &entry, strings.data(), strings.size(), &found);
    } else {
      getpwnam_r(path.substr(1, end - 1).c_str(), &entry, strings.data(), strings.size(), &found);
    }
    if (found == nullptr) return path;
    home = found->pw_dir;
  }
  const std::string expanded = home + path.substr(end);
  return expanded.empty() ? "/" : expanded;
}

/// Python's os.path.expandvars.
std::string expand_variables(std::string path) {
  for (std::size_t at = 0; (at = path.find('$', at)) != path.npos;) {
    std::size_t end = at + 1;
    while (is_ascii_letter(path[end]) || is_ascii_digit(path[end]) || path[end] == '_') ++end;
    std::string name = path.substr(at + 1, end - at - 1);
    if (const std::size_t close = path.find('}', at); path[at + 1] == '{' && close != path.npos) {
      name = path.substr(at + 2, close - at - 2);
      end = close + 1;
    }
    const std::string value = variable_or(name, path.substr(at, end - at));
    path.replace(at, end - at, value);
    at += value.size();
  }
  return path;
}

}  // namespace

std::filesystem::path hub_cache_folder() {
  using std::filesystem::path;
  const path caches = variable_or("XDG_CACHE_HOME", path(expand_user("~")) / ".cache");
  const path home = expand_variables(expand_user(variable_or("HF_HOME", caches / "huggingface")));
  const std::string cache = variable_or("HF_HUB_CACHE", variable_or("HUGGINGFACE_HUB_CACHE", home / "hub"));
  // Each download expands the constant once more.
  return expand_user(expand_variables(expand_user(cache)));
}

bool is_hub_offline() {
  const std::string own = environment_variable("HF_HUB_OFFLINE");
  const std::string value = ascii_lower(own.empty() ? environment_variable("TRANSFORMERS_OFFLINE") : own);
  return value == "1" || value == "on" || value == "yes" || value == "true";
}

}  // namespace tokenmill
