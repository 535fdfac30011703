#include "tokenizer/loaders/locate.h"

#include <algorithm>
#include <cstdlib>

#include "base/file.h"
#include "base/printable.h"
#include "tokenmill/error.h"

namespace tokenmill {
namespace {

namespace fs = std::filesystem;

bool is_hub_id(std::string_view name) {
  const auto is_allowed = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '-' || c == '_' || c == '.' || c == '/';
  };
  return !name.empty() && std::ranges::all_of(name, is_allowed) && std::ranges::count(name, '/') <= 1 &&
         name[0] != '.' && name[0] != '/' && name.back() != '/' && !name.ends_with(".json");
}

fs::path hub_cache() {
  constexpr std::pair<const char*, const char*> kPlaces[] = {{"HF_HUB_CACHE", ""},
                                                             {"HF_HOME", "hub"},
                                                             {"XDG_CACHE_HOME", "huggingface/hub"},
                                                             {"HOME", ".cache/huggingface/hub"}};
  for (const auto& [variable, below] : kPlaces) {
    if (const char* value = std::getenv(variable); value != nullptr && *value != 0)
      return fs::path(value) / below;
  }
  return {};
}

fs::path find_in_cache(std::string id, std::string revision) {
  if (const std::size_t slash = id.find('/'); slash != std::string::npos) id.replace(slash, 1, "--");
  const fs::path model = hub_cache() / ("models--" + id);
  if (revision.empty()) revision = "main";
  if (fs::is_regular_file(model / "refs" / revision)) revision = read_file(model / "refs" / revision);
  return model / "snapshots" / revision;
}

}  // namespace

fs::path locate_tokenizer(const std::string& name, const TokenizerOptions& options) {
  if (fs::exists(name)) return name;
  if (!is_hub_id(name)) {
    throw fs::filesystem_error("no tokenizer", name,
                               std::make_error_code(std::errc::no_such_file_or_directory));
  }
  if (options.download) return options.download(name, options.revision);
  fs::path folder = find_in_cache(name, options.revision);
  if (fs::is_directory(folder)) return folder;
  throw TokenizerError(printable(name) + " is neither a local path nor a model in the hub's cache",
                       "To download it, use the command that `pip install tokenmill` gives.");
}

}  // namespace tokenmill
