#include "tokenizer/loaders/python_classes.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/printable.h"
#include "base/text.h"
#include "tokenizer/loaders/fast_classes.h"
#include "tokenizer/loaders/recipes.h"
#include "tokenizer/loaders/sentencepiece.h"
#include "tokenizer/loaders/special_tokens.h"
#include "tokenizer/loaders/stage_json.h"
#include "tokenizer/loaders/tekken.h"
#include "tokenizer/loaders/tokenizer_json.h"
#include "tokenizer/loaders/vocabulary_files.h"
#include "tokenizer/refusal.h"

namespace tokenmill {
namespace {

using stage::kMarker;

void set_defaults(std::string_view json, Settings& settings) {
  const Json defaults = Json::parse(json);
  for (const auto& [key, value] : defaults.as_object()) settings.set_default(key, value);
}

Json stripping(const std::string& content) {
  return Json::object({{"content", content}, {"lstrip", true}, {"rstrip", true}, {"special", true}});
}

/// ASCII characters are tokens, and all other bytes fall back.
void add_bytes(TokenId first_id, const std::string& unknown, TokenizerSpec& spec) {
  for (TokenId byte = 0; byte < 256; ++byte) {
    spec.model.vocabulary.add(
        byte < 128 ? std::string(1, static_cast<char>(byte)) : fmt::format("<0x{:02X}>", byte),
        first_id + byte);
  }
  spec.model.options = Json::object({{"type", "BPE"}, {"unk_token", unknown}, {"byte_fallback", true}});
  spec.stages.decoder = stage::sequence("decoders", {stage::named("ByteFallback"), stage::named("Fuse")});
}

void load_esm(ModelFiles& files, Settings& settings, TokenizerSpec& spec) {
  set_defaults(R"({"unk_token": "<unk>", "cls_token": "<cls>", "pad_token": "<pad>", "mask_token": "<mask>",
                   "eos_token": "<eos>"})",
               settings);
  read_token_lines(files, spec.model.vocabulary);
  spec.model.options =
      Json::object({{"type", "ESM"}, {"unk_token", content_of(settings.values["unk_token"])}});
  add_numbered_tokens(number_python_tokens(settings, spec.model.vocabulary, false), spec);
  const std::string end = settings.values["eos_token"].is_null() ? "" : " eos_token";
  spec.stages.post_processor =
      make_template("cls_token A" + end, "cls_token A" + end + " B" + end, settings, spec);
}

void load_byt5(ModelFiles& /*files*/, Settings& settings, TokenizerSpec& spec) {
  set_defaults(R"({"pad_token": "<pad>", "eos_token": "</s>", "unk_token": "<unk>", "extra_ids": 125})",
               settings);
  TokenId id = 0;
  for (const char* role : {"pad_token", "eos_token", "unk_token"}) {
    const Json& token = settings.values[role];
    spec.model.vocabulary.add(content_of(token), id);
    settings.listed.emplace(id++, token.is_string() ? stripping(token.as_string()) : token);
  }
  add_bytes(id, content_of(settings.values["unk_token"]), spec);
  if (settings.values[kAdditionalTokens].is_null())
    add_sentinels(settings.values["extra_ids"].as_count(), settings);
  settings.values.set("extra_ids", 0);
  add_numbered_tokens(number_python_tokens(settings, spec.model.vocabulary, false), spec);
  spec.stages.post_processor = make_template("A eos_token", "A eos_token B eos_token", settings, spec);
}

void load_pieces(const SentencePieceFile& file, const Settings& settings, TokenizerSpec& spec) {
  Vocabulary vocabulary;
  for (TokenId id = 0; id < file.pieces.size(); ++id) vocabulary.add(file.pieces[id].text, id);
  const std::map<TokenId, AddedToken> tokens = number_python_tokens(settings, vocabulary, true);
  spec.model.vocabulary = std::move(vocabulary);
  add_numbered_tokens(tokens, spec);
  load_as_sentencepiece(file, spec);
}

/// The library never takes text for a control piece, so its roles add no tokens.
void load_sentencepiece(ModelFiles& files, Settings& settings, TokenizerSpec& spec) {
  const SentencePieceFile file = parse_file(files, "tokenizer.model", parse_sentencepiece);
  load_pieces(file, {Json::object(), settings.listed}, spec);
  Json::Array steps = spec.stages.decoder.at("decoders").as_array();
  std::ranges::replace(steps, stage::named("ByteFallback"), stage::named("SentencePieceBytes"));
  spec.stages.decoder.set("decoders", std::move(steps));
  for (const auto& [role, token] : file.roles.as_object()) settings.set_default(role, token);
}

/// Without the legacy flag, only the start of the input gets a marker.
void mark_input_start(SentencePieceFile& file, const Settings& settings, TokenizerSpec& spec) {
  // The class shields a leading space behind the text of its unknown token, and then cuts that off.
  const std::string& shield = content_of(settings.values["unk_token"]);
  const std::string seam = shield.substr(shield.empty() ? 0 : shield.size() - 1) + kMarker;
  const auto crosses_seam = [&](const auto& piece) {
    return piece.text.find(seam) != std::string_view::npos;
  };
  if (!file.is_bpe || !file.charsmap.empty() || file.remove_extra_whitespaces ||
      std::ranges::any_of(file.pieces, crosses_seam)) {
    refuse("use_fast=False with legacy=False for this SentencePiece model");
  }
  file.add_dummy_prefix = false;
  load_pieces(file, settings, spec);
  Json tokens = Json::array();
  const std::vector<Json> special = settings.special_tokens();
  for (const AddedToken& token : spec.stages.added_tokens) {
    const bool is_special = std::ranges::count(special, token.content, content_of) != 0;
    tokens.push_back(
        Json::object({{"content", token.content}, {"special", is_special}, {"lstrip", token.lstrip}}));
  }
  const bool has_prefix = is_set(settings.values["add_prefix_space"]);
  spec.stages.input_normalizer = stage::sequence(
      "normalizers", {stage::replace(kMarker, " "), has_prefix ? stage::prepend(kMarker) : Json(),
                      Json::object({{"type", "DropSpaceBeforeSpecial"}, {"tokens", tokens}})});
  spec.stages.decoder = stage::marker_decoder(has_prefix);
}

void load_with_legacy_flag(SentencePieceFile file, Settings& settings, TokenizerSpec& spec) {
  settings.set_default("add_prefix_space", true);
  if (settings.values["legacy"].is_null() || is_set(settings.values["legacy"])) {
    return load_pieces(file, settings, spec);
  }
  mark_input_start(file, settings, spec);
}

void load_llama(ModelFiles& files, Settings& settings, TokenizerSpec& spec) {
  set_defaults(R"({"bos_token": "<s>", "eos_token": "</s>", "unk_token": "<unk>", "add_bos_token": true})",
               settings);
  load_with_legacy_flag(parse_file(files, "tokenizer.model", parse_sentencepiece), settings, spec);
  spec.stages.post_processor = bos_eos_template(settings, spec);
}

void load_gemma(ModelFiles& files, Settings& settings, TokenizerSpec& spec) {
  set_defaults(R"({"bos_token": "<bos>", "eos_token": "<eos>", "unk_token": "<unk>", "pad_token": "<pad>",
                   "add_bos_token": true})",
               settings);
  load_pieces(parse_file(files, "tokenizer.model", parse_sentencepiece), settings, spec);
  spec.stages.post_processor = bos_eos_template(settings, spec);
}

void load_t5(ModelFiles& files, Settings& settings, TokenizerSpec& spec) {
  set_defaults(R"({"eos_token": "</s>", "unk_token": "<unk>", "pad_token": "<pad>", "extra_ids": 100})",
               settings);
  SentencePieceFile file = parse_file(files, "spiece.model", parse_sentencepiece);
  const std::uint64_t count = settings.values["extra_ids"].as_count();
  add_sentinels(count, settings);
  for (std::uint64_t i = 0; i < count; ++i) {
    settings.listed.emplace(file.pieces.size() + count - 1 - i, stripping(sentinel(i)));
  }
  load_with_legacy_flag(std::move(file), settings, spec);
  spec.stages.post_processor = make_template("A eos_token", "A eos_token B eos_token", settings, spec);
}

/// The stages are those of the fast class, but for the prefix space.
void load_byte_level(ModelFiles& files, const char* class_name, MergeLines kept, Settings& settings,
                     TokenizerSpec& spec) {
  const Json recipe = find_recipe(class_name);
  for (const auto& [key, value] : recipe["defaults"].as_object()) settings.set_default(key, value);
  const Json values = Json::object({{"add_prefix_space", false}});
  spec.model.options = recipe["model"];
  read_vocabulary_and_merges(files, kept, spec.model);
  spec.stages.pre_tokenizer = fill_in(recipe["pre_tokenizer"], values);
  spec.stages.input_normalizer = recipe["normalizer"];
  spec.stages.decoder = recipe["decoder"];
  add_numbered_tokens(number_python_tokens(settings, spec.model.vocabulary, true), spec);
}

void load_gpt2(ModelFiles& files, Settings& settings, TokenizerSpec& spec) {
  load_byte_level(files, "GPT2Tokenizer", MergeLines::all_but_ends, settings, spec);
  if (is_set(settings.values["add_prefix_space"])) spec.stages.input_normalizer = stage::prepend(" ");
  if (is_set(settings.values["add_bos_token"])) {
    spec.stages.post_processor = make_template("bos_token A", "bos_token A bos_token:1 B:1", settings, spec);
  }
}

void load_qwen2(ModelFiles& files, Settings& settings, TokenizerSpec& spec) {
  load_byte_level(files, "Qwen2Tokenizer", MergeLines::all_but_version, settings, spec);
}

void load_roberta(ModelFiles& files, Settings& settings, TokenizerSpec& spec) {
  set_defaults(find_recipe("RobertaTokenizer")["defaults"].dump(), settings);
  for (const char* role :
       {"bos_token", "eos_token", "unk_token", "sep_token", "pad_token", "cls_token", "mask_token"}) {
    if (!settings.values[role].is_string()) continue;
    const bool is_mask = std::string_view(role) == "mask_token";
    settings.values.set(role, Json::object({{"content", settings.values[role]}, {"lstrip", is_mask}}));
  }
  load_byte_level(files, "RobertaTokenizer", MergeLines::all_but_ends, settings, spec);
  if (is_set(settings.values["add_prefix_space"])) {
    spec.stages.input_normalizer = stage::replace_regex(R"(\A(?=[^\s\x1C-\x1F]))", " ");
  }
  spec.stages.post_processor =
      make_template("cls_token A sep_token", "cls_token A sep_token sep_token B sep_token", settings, spec);
}

/// Python's tables are newer than those of the fast class, so characters are classed by regexes.
void load_bert(ModelFiles& files, Settings& settings, TokenizerSpec& spec) {
  const Json recipe = find_recipe("BertTokenizer");
  set_defaults(recipe["defaults"].dump(), settings);
  const Json& values = settings.values;
  if (is_set(values["never_split"]) || values["do_basic_tokenize"] == Json(false)) {
    refuse("use_fast=False with never_split, or without do_basic_tokenize,");
  }
  read_token_lines(files, spec.model.vocabulary);
  spec.model.options = Json::object({{"type", "WordPiece"},
                                     {"unk_token", content_of(values["unk_token"])},
                                     {"continuing_subword_prefix", "##"},
                                     {"max_input_chars_per_word", 100}});
  add_numbered_tokens(number_python_tokens(settings, spec.model.vocabulary, true), spec);

  const bool lowers = is_set(values["do_lower_case"]);
  const std::vector<Json> special = settings.special_tokens();
  // The class lowers all but its special tokens before it searches for any. So it never finds a former one
  // that has capitals.
  std::erase_if(spec.stages.added_tokens, [&](const AddedToken& token) {
    const bool has_capitals = ascii_lower(token.content) != token.content;
    if (!lowers || (has_capitals && std::ranges::count(special, token.content, content_of) != 0))
      return false;
    if (has_capitals && token.special && spec.model.vocabulary.find(token.content) != kNoToken) return true;
    refuse("use_fast=False with do_lower_case and the added token " + quote(token.content));
  });
  const bool strips = values["strip_accents"].bool_or(lowers);
  spec.stages.normalizer = stage::sequence(
      "normalizers",
      {stage::replace_regex(R"([\p{C}\uFFFD&&[^\t\n\r]]+)", ""),
       Json::object({{"type", "BertNormalizer"},
                     {"clean_text", false},
                     {"handle_chinese_chars", is_set(values["tokenize_chinese_chars"])},
                     {"strip_accents", false},
                     {"lowercase", lowers}}),
       stage::named(strips ? "NFD" : "NFC"), strips ? stage::replace_regex(R"(\p{Mn}+)", "") : Json()});
  // The fast class overlooks these ideographs.
  const std::string more = is_set(values["tokenize_chinese_chars"]) ? R"(\x{2B820}-\x{2B91F})" : "";
  spec.stages.pre_tokenizer = stage::sequence(
      "pretokenizers",
      {stage::named("WhitespaceSplit"), stage::isolate(R"([\p{P}!-/:-@\[-`{-~)" + more + "]")});
  spec.stages.decoder = recipe["decoder"];
  spec.stages.post_processor =
      make_template(recipe["single"].as_string(), recipe["pair"].as_string(), settings, spec);
}

struct PythonClass {
  std::string_view name;
  void (*load)(ModelFiles&, Settings&, TokenizerSpec&);
  bool is_only_in_transformers4;
};

constexpr PythonClass kClasses[] = {{"EsmTokenizer", load_esm, false},
                                    {"ByT5Tokenizer", load_byt5, false},
                                    {kSentencePieceClass, load_sentencepiece, false},
                                    {kTekkenClass, load_tekken, false},
                                    {"LlamaTokenizer", load_llama, true},
                                    {"GemmaTokenizer", load_gemma, true},
                                    {"T5Tokenizer", load_t5, true},
                                    {"GPT2Tokenizer", load_gpt2, true},
                                    {"RobertaTokenizer", load_roberta, true},
                                    {"BertTokenizer", load_bert, true},
                                    {"Qwen2Tokenizer", load_qwen2, true}};

const PythonClass* find_class(std::string_view name) {
  const auto* found = std::ranges::find(kClasses, name, &PythonClass::name);
  return found == std::end(kClasses) ? nullptr : found;
}

}  // namespace

bool is_python_class(std::string_view class_name) {
  return is_slow_class(class_name) && !find_class(class_name)->is_only_in_transformers4;
}

bool is_slow_class(std::string_view class_name) { return find_class(class_name) != nullptr; }

TokenizerSpec load_python_class(ModelFiles& files, const std::string& class_name, Json config) {
  const PythonClass& python_class = *find_class(class_name);
  if (is_set(config["sp_model_kwargs"])) refuse("the setting \"sp_model_kwargs\"");
  Settings settings = read_settings(files, std::move(config), python_class.is_only_in_transformers4, [&] {
    return files.has(kTokenizerJson) ? parse_file(files, kTokenizerJson, read_added_token_list) : Json();
  });
  TokenizerSpec spec;
  python_class.load(files, settings, spec);
  spec.source.use_fast = false;
  spec.source.config = resolved_config(settings, class_name);
  return spec;
}

TokenizerSpec load_byte_ids() {
  const std::string end(1, '\0');
  Settings settings{Json::object({{"eos_token", end}, {"pad_token", "\1"}}), {}};
  TokenizerSpec spec;
  add_bytes(0, end, spec);
  add_configured_tokens(settings, spec.stages);
  spec.source.config = resolved_config(settings, kPlainClass);
  return spec;
}

}  // namespace tokenmill
