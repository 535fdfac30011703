#include "tokenizer/loaders/bare_files.h"
#include "tokenizer/token_roles.h"

#include <algorithm>

#include "base/printable.h"
#include "base/text.h"
#include "base/utf8.h"
#include "tokenizer/loaders/fast_classes.h"
#include "tokenizer/loaders/python_classes.h"
#include "tokenizer/loaders/settings.h"
#include "tokenizer/loaders/tekken.h"
#include "tokenizer/loaders/tiktoken.h"
#include "tokenizer/loaders/tokenizer_json.h"

namespace tokenmill {
namespace {

namespace fs = std::filesystem;

constexpr const char* kFormats =
    "tokenmill reads tokenizer.json, vocab.json with merges.txt, vocab.txt, tekken.json, and SentencePiece "
    "and tiktoken files.";

/// GPT-2's own names are encoder.json and vocab.bpe, and Megatron's gpt2-vocab.json and gpt2-merges.txt.
fs::path merges_beside(const fs::path& path) {
  std::string name = path.filename();
  if (name == "encoder.json") return path.parent_path() / "vocab.bpe";
  if (!name.ends_with("vocab.json")) return {};
  return path.parent_path() / name.replace(name.size() - 10, 10, "merges.txt");
}

ModelFiles with_class(TokenizerFiles content, const char* class_name) {
  ModelFiles files(std::move(content));
  files.set_note("class", class_name);
  return files;
}

bool has_capitals(std::string_view token) {
  return !token.starts_with('[') && !token.starts_with('<') && token != ascii_lower(token);
}

std::string guess_from_lines(ModelFiles& files, Json& config) {
  const std::vector<std::string_view> lines = parse_file(files, "vocab.txt", lines_of);
  if (std::ranges::count(lines, "<cls>") != 0 && std::ranges::count(lines, "<unk>") != 0)
    return "EsmTokenizer";
  if (std::ranges::count(lines, "[UNK]") == 0) {
    throw TokenizerError("these lines are neither BERT's vocabulary nor ESM's", kFormats);
  }
  if (!config.contains("do_lower_case"))
    config.set("do_lower_case", std::ranges::none_of(lines, has_capitals));
  return "BertTokenizer";
}

/// The one token that usually ends a document, if there is just one.
Json find_end_token(const Stages& stages) {
  std::vector<std::string> found;
  for (const AddedToken& token : stages.added_tokens) {
    if (std::ranges::count(kUsualEndTokens, token.content) != 0) found.push_back(token.content);
  }
  return found.size() == 1 ? Json(found[0]) : Json();
}

}  // namespace

ModelFiles wrap_file(const fs::path& path) {
  const FileContent content = read_content(path);
  const std::string_view text = *content;
  if (text.starts_with("version https://git-lfs")) {
    throw TokenizerError("this is only a Git LFS pointer", "Run `git lfs pull` in its folder.");
  }
  if (const fs::path merges = merges_beside(path); !merges.empty()) {
    return ModelFiles(TokenizerFiles{{"vocab.json", content}, {"merges.txt", read_content(merges)}});
  }
  if (is_rank_file(text)) return with_class({{"tiktoken.model", content}}, kTiktokenClass);
  // A SentencePiece file starts with a line feed and the size of its first piece, and then another.
  if (text.size() > 2 && text[0] == '\n' && text[2] == '\n' && text[1] != '{') {
    return with_class({{"tokenizer.model", content}}, kSentencePieceClass);
  }
  if (path.extension() == ".json" || trim(without_byte_order_mark(text)).starts_with('{')) {
    if (path.filename() != kTokenizerJson && is_tekken_file(text))
      return with_class({{kTekkenJson, content}}, kTekkenClass);
    return ModelFiles(TokenizerFiles{{kTokenizerJson, content}});
  }
  if (!utf8::is_valid(text)) throw TokenizerError("this is not a tokenizer file", kFormats);
  return ModelFiles(TokenizerFiles{{"vocab.txt", content}});
}

std::string guess_class(ModelFiles& files, Json& config) {
  if (!find_model_file(files).empty()) return kPlainClass;
  if (files.has("vocab.json")) return "GPT2Tokenizer";
  if (files.has("vocab.txt")) return guess_from_lines(files, config);
  throw TokenizerError("this folder has no tokenizer files", kFormats);
}

TokenizerSpec load_bare_json(ModelFiles& files, const Json& eos_token) {
  TokenizerSpec spec;
  const Json file = read_tokenizer_json(files.read(kTokenizerJson), spec);
  // A role for any other token would make it an added one, and change ids.
  const auto if_added = [&](const Json& token) {
    const Json& content = token.is_object() ? token["content"] : token;
    const auto is_it = [&](const AddedToken& added) { return content == Json(added.content); };
    return std::ranges::any_of(spec.stages.added_tokens, is_it) ? content : Json();
  };
  Settings settings{Json::object({{"tokenizer_class", "PreTrainedTokenizerFast"}}), {}};
  settings.set_default("eos_token", if_added(eos_token));
  if (file["role_to_token"].is_object()) {
    for (const auto& [role, token] : file["role_to_token"].as_object()) {
      if (role.ends_with("_token")) settings.set_default(role, if_added(token));
    }
  }
  settings.set_default("eos_token", find_end_token(spec.stages));
  if (!file["padding"].is_null()) settings.values.set("pad_token", if_added(file["padding"]["pad_token"]));
  take_sides(file, settings);
  files.replace(kTokenizerConfig, settings.values.dump(2) + "\n");
  spec.source.config = resolved_config(settings, kPlainClass);
  return spec;
}

TokenizerSpec load_bare_ranks(ModelFiles& files) {
  TokenizerSpec spec;
  add_rank_file_tokens(
      read_rank_file(files.read("tiktoken.model"), files.note("pattern").string_or(""), spec), spec);
  Settings settings;
  settings.set_default("eos_token", find_end_token(spec.stages));
  spec.source.config = resolved_config(settings, kPlainClass);
  return spec;
}

}  // namespace tokenmill
