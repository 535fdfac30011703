#include "tokenizer/loaders/load.h"

#include <stdexcept>

#include "base/printable.h"
#include "tokenizer/engine.h"
#include "tokenizer/loaders/bare_files.h"
#include "tokenizer/loaders/class_choice.h"
#include "tokenizer/loaders/fast_classes.h"
#include "tokenizer/loaders/kimi.h"
#include "tokenizer/loaders/locate.h"
#include "tokenizer/loaders/python_classes.h"
#include "tokenizer/loaders/tekken.h"
#include "tokenizer/loaders/tiktoken.h"

namespace tokenmill {
namespace {

namespace fs = std::filesystem;

constexpr const char* kByteIds = "byte-level";
constexpr const char* kPrefixSpace = "add_prefix_space";

TokenizerSpec load_slow(ModelFiles& files, const std::string& class_name, Json config) {
  if (is_slow_class(class_name)) return load_python_class(files, class_name, std::move(config));
  if (!class_name.ends_with("Fast") && class_name != kPlainClass) {
    refuse_class(printable(class_name) + " with use_fast=False", files);
  }
  return load_old_fast_class(files, class_name, std::move(config));
}

/// A tokenizer.json takes its EOS from the configuration beside it, and nothing else.
Json eos_beside(const fs::path& file) {
  if (file.filename() != kTokenizerJson) return {};
  try {
    return ModelFiles(fs::absolute(file).parent_path()).read_object(kTokenizerConfig)["eos_token"];
  } catch (const JsonError&) {
    return {};
  }
}

/// Most of Mistral's models have a tokenizer.json too, which is what transformers reads by itself.
bool is_tekken_folder(const ModelFiles& files, const Json& config) {
  return files.has(kTekkenJson) && (config["tokenizer_class"] == Json(kTekkenClass) ||
                                    (!files.has(kTokenizerJson) && find_model_file(files).empty()));
}

TokenizerSpec read_spec(ModelFiles& files, const fs::path& bare_file) {
  std::string class_name = files.note("class").string_or("");
  if (class_name == kByteIds) return load_byte_ids();
  if (class_name == kTiktokenClass) return load_bare_ranks(files);
  Json config = files.read_object(kTokenizerConfig);
  if (const Json& given = files.note(kPrefixSpace); !given.is_null()) config.set(kPrefixSpace, given);
  const bool is_slow = !files.note("use_fast").bool_or(true);
  if (class_name.empty() && is_kimi_folder(files, config)) return load_kimi(files, std::move(config));
  if (class_name.empty() && is_tekken_folder(files, config)) class_name = kTekkenClass;
  if (class_name.empty())
    class_name = is_slow ? choose_slow_class(files, config) : choose_class(files, config);
  if (class_name.empty() && files.has(kTokenizerJson)) {
    const bool is_alone = !files.has(kTokenizerConfig) && !files.has("special_tokens_map.json") &&
                          !files.has("added_tokens.json") && !files.has("chat_template.jinja");
    if (is_alone) return load_bare_json(files, eos_beside(bare_file));
    class_name = kPlainClass;
  }
  if (class_name.empty()) class_name = guess_class(files, config);
  if (is_slow || is_python_class(class_name)) return load_slow(files, class_name, std::move(config));
  return load_fast_class(files, class_name, std::move(config));
}

/// A folder with nothing but one SentencePiece or tiktoken file of any name stands for that file.
fs::path sole_file_in(const fs::path& folder) {
  const ModelFiles files(folder);
  const std::vector<std::string> names = files.names();
  if (names.size() != 1 || !find_model_file(files).empty()) return {};
  return names[0].ends_with(".tiktoken") || names[0].ends_with(".model") ? folder / names[0] : fs::path();
}

std::shared_ptr<const TokenizerEngine> build(const std::string& name, ModelFiles files,
                                             const fs::path& bare_file, const TokenizerOptions& options) {
  if (!options.use_fast) files.set_note("use_fast", false);
  if (!options.pattern.empty()) files.set_note("pattern", options.pattern);
  if (options.add_prefix_space) files.set_note(kPrefixSpace, *options.add_prefix_space);
  TokenizerSpec spec = read_spec(files, bare_file);
  if (options.add_prefix_space && !spec.source.config.contains(kPrefixSpace)) {
    throw std::invalid_argument(printable(name) +
                                " takes no add_prefix_space; give the model's folder or hub id");
  }
  if (!spec.source.use_fast) files.set_note("use_fast", false);
  for (const char* file : kChatFiles) {
    if (files.has(file)) files.read(file);
  }
  spec.source.name = name;
  spec.source.files = files.take_kept();
  const auto holds_ranks = [](const auto& file) { return is_rank_file(*file.second); };
  if (!options.pattern.empty() && std::ranges::none_of(spec.source.files, holds_ranks)) {
    throw std::invalid_argument(printable(name) + " is no tiktoken file, so it takes no pattern");
  }
  return std::make_shared<TokenizerEngine>(make_model(std::move(spec.model)), std::move(spec.stages),
                                           std::move(spec.source));
}

template <typename Load>
std::shared_ptr<const TokenizerEngine> naming_errors(const std::string& name, const Load& load) {
  try {
    return load();
  } catch (const JsonError& error) {
    throw TokenizerError(printable(name) + ": " + error.what(),
                         "Check that the file is whole, and a tokenizer's.");
  } catch (const TokenizerError& error) {
    throw TokenizerError(printable(name) + ": " + error.what());
  }
}

}  // namespace

std::shared_ptr<const TokenizerEngine> load_engine(const std::string& name, const TokenizerOptions& options) {
  return naming_errors(name, [&] {
    const bool is_local = fs::exists(name);
    if (name == kByteIds && !is_local) {
      ModelFiles files{TokenizerFiles()};
      files.set_note("class", kByteIds);
      return build(name, std::move(files), {}, options);
    }
    const fs::path path = is_local ? fs::path(name) : locate_hub_model(name, options);
    if (const fs::path file = fs::is_directory(path) ? sole_file_in(path) : path; !file.empty()) {
      return build(name, wrap_file(file), file, options);
    }
    ModelFiles files(path);
    if (options.use_fast && has_wrong_class(name)) files.set_note("class", kPlainClass);
    return build(name, std::move(files), {}, options);
  });
}

bool may_download(const std::string& name, const std::string& revision) {
  if (fs::exists(name) || name == kByteIds) return false;
  bool is_called = false;
  TokenizerOptions options;
  options.revision = revision;
  options.download = [&](const std::string& /*id*/, const std::string& /*revision*/) {
    is_called = true;
    return fs::path();
  };
  locate_hub_model(name, options);
  return is_called;
}

std::shared_ptr<const TokenizerEngine> load_engine(const std::string& name, TokenizerFiles files,
                                                   const TokenizerOptions& options) {
  return naming_errors(name, [&] { return build(name, ModelFiles(std::move(files)), {}, options); });
}

}  // namespace tokenmill
