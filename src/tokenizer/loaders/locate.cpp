#include "tokenizer/loaders/locate.h"

#include <algorithm>
#include <chrono>
#include <span>

#include "base/ascii.h"
#include "base/environment.h"
#include "base/file.h"
#include "base/json.h"
#include "base/printable.h"
#include "base/text.h"
#include "tokenmill/error.h"

namespace tokenmill {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kModelScope = "modelscope:";
/// How long a branch's cached files are used without asking the hub.
constexpr std::chrono::hours kFreshFor{24};
/// Files whose absence would change ids without causing an error.
constexpr const char* kOptionalFiles[] = {"tokenizer.json",        "tokenizer_config.json",
                                          "config.json",           "special_tokens_map.json",
                                          "added_tokens.json",     "chat_template.jinja",
                                          "chat_template.json",    "preprocessor_config.json",
                                          "processor_config.json", "video_preprocessor_config.json"};

bool is_hub_id(std::string_view name) {
  const auto is_allowed = [](char c) {
    return is_ascii_letter(c) || is_ascii_digit(c) || c == '-' || c == '_' || c == '.' || c == '/';
  };
  const auto is_extension = [&](std::string_view end) { return name.ends_with(end); };
  return !name.empty() && std::ranges::all_of(name, is_allowed) && std::ranges::count(name, '/') <= 1 &&
         name[0] != '.' && name[0] != '/' && name.find("..") == std::string_view::npos &&
         std::ranges::none_of(std::array{"/", ".json", ".txt", ".model", ".tiktoken"}, is_extension);
}

using Place = std::pair<const char*, const char*>;

/// The folder below the first of these variables that is set.
fs::path first_place(std::initializer_list<Place> places) {
  for (const auto& [name, below] : places) {
    std::string value = environment_variable(name);
    if (value.starts_with("~/")) value.replace(0, 1, environment_variable("HOME"));
    if (!value.empty()) return fs::path(value) / below;
  }
  return {};
}

bool is_offline() {
  return std::ranges::any_of(std::array{"HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"}, [](const char* name) {
    const std::string value = ascii_lower(environment_variable(name));
    return value == "1" || value == "on" || value == "yes" || value == "true";
  });
}

/// One revision of a model in the cache that all Hugging Face libraries share.
class CachedModel {
 public:
  CachedModel(std::string id, const std::string& revision, const std::string& kind = "models")
      : revision_(revision.empty() ? "main" : revision) {
    if (const std::size_t slash = id.find('/'); slash != std::string::npos) id.replace(slash, 1, "--");
    root_ = first_place({{"HF_HUB_CACHE", ""},
                         {"HUGGINGFACE_HUB_CACHE", ""},
                         {"HF_HOME", "hub"},
                         {"XDG_CACHE_HOME", "huggingface/hub"},
                         {"HOME", ".cache/huggingface/hub"}}) /
            (kind + "--" + id);
    const fs::path reference = root_ / "refs" / revision_;
    commit_ = fs::is_regular_file(reference) ? trim(read_file(reference)) : revision_;
  }

  fs::path folder() const { return root_ / "snapshots" / commit_; }

  /// Whether the downloader left all tokenizer files here, and recently unless the revision is a commit.
  bool is_fresh() const {
    const fs::path path = root_ / "tokenmill" / revision_;
    std::error_code error;
    const auto age = fs::file_time_type::clock::now() - fs::last_write_time(path, error);
    if (error || (revision_ != commit_ && age > kFreshFor)) return false;
    const Json receipt = read_or_null(path);
    const auto is_there = [&](const Json& name) {
      return name.is_string() && fs::exists(folder() / name.as_string());
    };
    return receipt["commit"] == Json(commit_) && receipt["files"].is_array() &&
           std::ranges::all_of(receipt["files"].as_array(), is_there);
  }

  /// A file that the downloader's receipt or the hub client's listing has and the cache lacks, or nothing.
  std::string missing_file() const {
    const Json receipt = read_or_null(root_ / "tokenmill" / revision_);
    if (receipt["commit"] == Json(commit_) && receipt["files"].is_array()) {
      for (const Json& name : receipt["files"].as_array()) {
        if (name.is_string() && !fs::exists(folder() / name.as_string())) return name.as_string();
      }
    }
    const Json listing = read_or_null(root_ / "trees" / (commit_ + ".json"));
    for (const char* name : kOptionalFiles) {
      if (listing["files"].contains(name) && !fs::exists(folder() / name)) return name;
    }
    return {};
  }

 private:
  static Json read_or_null(const fs::path& path) {
    try {
      return fs::is_regular_file(path) ? Json::parse(read_file(path)) : Json();
    } catch (const JsonError&) {
      return {};
    }
  }

  fs::path root_;
  std::string revision_;
  std::string commit_;
};

[[noreturn]] void no_such_path(const std::string& name) {
  throw fs::filesystem_error("no tokenizer", name,
                             std::make_error_code(std::errc::no_such_file_or_directory));
}

constexpr const char* kNoDownloader = "To download it, use the command that `pip install tokenmill` gives.";

fs::path locate_on_modelscope(const std::string& name, const TokenizerOptions& options) {
  const std::string id = name.substr(kModelScope.size());
  if (!is_hub_id(id)) throw TokenizerError("this is no ModelScope id", "Write modelscope:ORG/NAME.");
  if (options.download) return options.download(name, options.revision);
  fs::path folder =
      first_place({{"MODELSCOPE_CACHE", "models"}, {"HOME", ".cache/modelscope/hub/models"}}) / id;
  if (options.revision.empty() && fs::is_directory(folder)) return folder;
  throw TokenizerError("this model is not in ModelScope's cache", kNoDownloader);
}

}  // namespace

fs::path cached_hub_dataset(const std::string& id) { return CachedModel(id, "", "datasets").folder(); }

fs::path locate_hub_model(const std::string& name, const TokenizerOptions& options) {
  if (name.starts_with(kModelScope)) return locate_on_modelscope(name, options);
  if (!is_hub_id(name)) no_such_path(name);
  if (options.revision.starts_with('/') || options.revision.find("..") != std::string::npos) {
    throw std::invalid_argument(quote(options.revision) + " is no branch, tag or commit");
  }
  const CachedModel cached(name, options.revision);
  if (cached.is_fresh()) return cached.folder();
  std::string reason =
      is_offline() ? "Unset HF_HUB_OFFLINE and TRANSFORMERS_OFFLINE to download it." : kNoDownloader;
  if (options.download && !is_offline()) {
    try {
      return options.download(name, options.revision);
    } catch (const Error& error) {
      reason = error.what();
    }
  }
  if (!fs::is_directory(cached.folder())) {
    if (fs::is_directory(fs::path(name).parent_path())) no_such_path(name);
    throw TokenizerError("this is neither a local path nor a hub model in reach", reason);
  }
  if (const std::string file = cached.missing_file(); !file.empty()) {
    throw TokenizerError("the cached copy of this model lacks " + file, reason);
  }
  return cached.folder();
}

}  // namespace tokenmill
