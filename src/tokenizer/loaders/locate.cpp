#include "tokenizer/loaders/locate.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <vector>

#include "base/ascii.h"
#include "base/environment.h"
#include "base/file.h"
#include "base/json.h"
#include "base/printable.h"
#include "base/text.h"
#include "tokenizer/loaders/hub_environment.h"
#include "tokenmill/error.h"

namespace tokenmill {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kModelScope = "modelscope:";
/// How long a branch's cached files are used without asking the hub.
constexpr std::chrono::hours kFreshFor{24};
/// A cached copy that lacks one of these would still load, and give other ids.
constexpr std::array kOptionalFiles{"tokenizer.json",        "tokenizer_config.json",
                                    "config.json",           "special_tokens_map.json",
                                    "added_tokens.json",     "chat_template.jinja",
                                    "chat_template.json",    "preprocessor_config.json",
                                    "processor_config.json", "video_preprocessor_config.json"};
/// The other files that the loaders read, as glob patterns.
constexpr std::array kOtherFiles{"additional_chat_templates/*.jinja",
                                 "generation_config.json",
                                 "merges.txt",
                                 "sentencepiece.bpe.model",
                                 "spiece.model",
                                 "spm.model",
                                 "tekken.json",
                                 "tiktoken.model",
                                 "tokenizer.model",
                                 "vocab.json",
                                 "vocab.txt"};

bool is_hub_id(std::string_view name) {
  const auto is_allowed = [](char c) {
    return is_ascii_letter(c) || is_ascii_digit(c) || c == '-' || c == '_' || c == '.' || c == '/';
  };
  const auto is_extension = [&](std::string_view end) { return name.ends_with(end); };
  return !name.empty() && std::ranges::all_of(name, is_allowed) && std::ranges::count(name, '/') <= 1 &&
         name[0] != '.' && name[0] != '/' && name.find("..") == std::string_view::npos &&
         std::ranges::none_of(std::array{"/", ".json", ".txt", ".model", ".tiktoken"}, is_extension);
}

Json json_or_null(const fs::path& path) {
  try {
    return fs::is_regular_file(path) ? Json::parse(read_file(path)) : Json();
  } catch (const JsonError&) {
    return {};
  }
}

/// A receipt is the downloader's list of a model's files. Returns the first that the folder lacks, or "".
std::string first_lacking(const Json& receipt, const fs::path& folder) {
  for (const Json& name : receipt["files"].as_array()) {
    if (!fs::exists(folder / name.string_or(""))) return name.string_or("");
  }
  return {};
}

/// One revision of a model in the cache that all Hugging Face libraries share.
class CachedModel {
 public:
  CachedModel(std::string id, const std::string& revision, const std::string& kind = "models")
      : revision_(revision.empty() ? "main" : revision) {
    if (const std::size_t slash = id.find('/'); slash != std::string::npos) id.replace(slash, 1, "--");
    root_ = hub_cache_folder() / (kind + "--" + id);
    const fs::path reference = root_ / "refs" / revision_;
    commit_ = fs::is_regular_file(reference) ? trim(read_file(reference)) : revision_;
  }

  fs::path folder() const { return root_ / "snapshots" / commit_; }

  /// Whether the downloader left all tokenizer files here, and recently unless the revision is a commit.
  bool is_fresh() const {
    std::error_code error;
    const auto age = fs::file_time_type::clock::now() - fs::last_write_time(receipt_path(revision_), error);
    if (error || (revision_ != commit_ && age > kFreshFor)) return false;
    return !receipt(revision_).is_null() && missing_file(true).empty();
  }

  /// A file that the model has, or may have, and the cache lacks; or nothing.
  std::string missing_file(bool needs_proof) const {
    for (const std::string& name : {revision_, commit_}) {
      if (const Json found = receipt(name); !found.is_null()) return first_lacking(found, folder());
    }
    const Json listing = json_or_null(root_ / "trees" / (commit_ + ".json"));
    if (!listing["files"].is_object()) return unaccounted_file(needs_proof);
    for (const char* name : kOptionalFiles) {
      if (listing["files"].contains(name) && !fs::exists(folder() / name)) return name;
    }
    return {};
  }

 private:
  fs::path receipt_path(const std::string& name) const { return root_ / "tokenmill" / name; }

  /// The downloader's receipt for a branch or commit, or null if it describes another commit.
  Json receipt(const std::string& name) const {
    Json found = json_or_null(receipt_path(name));
    return found["commit"] == Json(commit_) && found["files"].is_array() ? found : Json();
  }

  /// missing_file() for a cache that transformers filled, where .no_exist lists the files that the model
  /// lacks.
  std::string unaccounted_file(bool needs_proof) const {
    const fs::path marks = root_ / ".no_exist" / commit_;
    const auto is_open = [&](const char* name) {
      return !fs::exists(folder() / name) && !fs::exists(marks / name);
    };
    if (is_open("tokenizer_config.json")) return "tokenizer_config.json";
    // transformers 4 downloads config.json only if it does not know the tokenizer's class yet.
    const bool names_class = json_or_null(folder() / "tokenizer_config.json")["tokenizer_class"].is_string();
    if ((needs_proof || !names_class) && is_open("config.json")) return "config.json";
    // Some mirrors answer in a way that leaves no marks.
    if (!needs_proof && !fs::is_directory(marks)) return {};
    for (const char* name :
         {"tokenizer.json", "added_tokens.json", "special_tokens_map.json", "chat_template.jinja"}) {
      if (is_open(name)) return name;
    }
    return {};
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
  const fs::path own = environment_variable("MODELSCOPE_CACHE");
  const fs::path usual = fs::path(environment_variable("HOME")) / ".cache/modelscope";
  std::string flat = id;
  if (const std::size_t slash = id.find('/'); slash != id.npos) flat.replace(slash, 1, "--");
  const std::string revision = options.revision.empty() ? "master" : options.revision;
  std::vector folders{(own.empty() ? usual : own) / "models" / flat / "snapshots" / revision};
  // Older clients keep one revision.
  if (options.revision.empty()) folders.push_back((own.empty() ? usual / "hub" : own) / "models" / id);
  for (const fs::path& folder : folders) {
    const Json receipt = json_or_null(folder.string() + ".tokenmill");
    if (receipt["files"].is_array() && first_lacking(receipt, folder).empty()) return folder;
  }
  throw TokenizerError("ModelScope's cache is not known to hold all of this model", kNoDownloader);
}

}  // namespace

std::vector<std::string> tokenizer_file_patterns() {
  std::vector<std::string> patterns(kOptionalFiles.begin(), kOptionalFiles.end());
  patterns.insert(patterns.end(), kOtherFiles.begin(), kOtherFiles.end());
  return patterns;
}

fs::path cached_hub_dataset(const std::string& id) { return CachedModel(id, "", "datasets").folder(); }

bool is_hub_model_cached(const std::string& id, const std::string& revision) {
  return CachedModel(id, revision).missing_file(true).empty();
}

fs::path locate_hub_model(const std::string& name, const TokenizerOptions& options) {
  // The message leaves out the URL, which may hold credentials.
  if (name.find(":/") != name.npos)
    throw std::invalid_argument("a tokenizer is a path or a hub id, and cannot be a URL");
  if (name.starts_with(kModelScope)) return locate_on_modelscope(name, options);
  if (!is_hub_id(name)) no_such_path(name);
  if (options.revision.starts_with('/') || options.revision.find("..") != std::string::npos) {
    throw std::invalid_argument(quote(options.revision) + " is no branch, tag or commit");
  }
  const CachedModel cached(name, options.revision);
  if (cached.is_fresh()) return cached.folder();
  std::string reason =
      is_hub_offline() ? "Unset HF_HUB_OFFLINE and TRANSFORMERS_OFFLINE to download it." : kNoDownloader;
  const bool asks_hub = options.download && !is_hub_offline();
  if (asks_hub) {
    try {
      return options.download(name, options.revision);
    } catch (const Error& error) {
      reason = error.what();
    }
  }
  // The cache is read again, since the download or another process may have moved the branch.
  const CachedModel left(name, options.revision);
  if (!fs::is_directory(left.folder())) {
    if (fs::is_directory(fs::path(name).parent_path())) no_such_path(name);
    throw TokenizerError("this is neither a local path nor a hub model in reach", reason);
  }
  if (const std::string file = left.missing_file(asks_hub); !file.empty()) {
    if (left.missing_file(false).empty())
      reason += "\n  If the model has no such file, set HF_HUB_OFFLINE=1.";
    throw TokenizerError("the cached copy of this model lacks " + file, reason);
  }
  return left.folder();
}

}  // namespace tokenmill
