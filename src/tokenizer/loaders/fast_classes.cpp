#include "tokenizer/loaders/fast_classes.h"

#include "base/printable.h"
#include "tokenizer/loaders/class_choice.h"
#include "tokenizer/loaders/recipes.h"
#include "tokenizer/loaders/sentencepiece.h"
#include "tokenizer/loaders/special_tokens.h"
#include "tokenizer/loaders/tiktoken.h"
#include "tokenizer/loaders/tokenizer_json.h"
#include "tokenizer/loaders/vocabulary_files.h"
#include "tokenizer/refusal.h"
#include "tokenizer/scanner/split_rules.h"

namespace tokenmill {
namespace {

using Piece = SentencePieceFile::Piece;

/// Null counts as unset, except for a token, where it means that there is none.
void apply_defaults(const Json& recipe, Settings& settings) {
  if (recipe.is_null()) return;
  if (recipe.contains("ignores_null_list") && settings.values[kExtraTokens].is_null())
    settings.values.erase(kExtraTokens);
  for (const auto& [key, value] : recipe["defaults"].as_object()) {
    const bool is_unset =
        key.ends_with("_token") ? !settings.values.contains(key) : settings.values[key].is_null();
    if (is_unset) settings.values.set(key, fill_in(value, Json()));
  }
  // Roles that only the configuration has get their ids after those of the class.
  for (const Json all = settings.values; const auto& [key, value] : all.as_object()) {
    if (!key.ends_with("_token") || !value.is_string() || recipe["defaults"].contains(key)) continue;
    settings.values.erase(key);
    settings.values.set(key, value);
  }
  if (const Json mask = settings.values["mask_token"];
      recipe.contains("mask_takes_space") && mask.is_string()) {
    Json token = recipe["mask_takes_space"].is_object() ? recipe["mask_takes_space"] : Json::object();
    token.set("content", mask);
    token.set("lstrip", true);
    settings.values.set("mask_token", token);
  }
}

Json find_precompiled(const Json& normalizer) {
  if (normalizer["type"] == Json("Precompiled")) return normalizer;
  if (!normalizer["normalizers"].is_array()) return {};
  for (const Json& step : normalizer["normalizers"].as_array()) {
    if (step["type"] == Json("Precompiled")) return step;
  }
  return {};
}

/// The pieces are views into `texts`.
std::vector<Piece> pieces_from(const Json& texts) {
  std::vector<Piece> pieces;
  if (texts.is_null()) return pieces;
  for (const Json& item : texts.as_array()) {
    pieces.push_back(item.is_array() ? Piece{item.as_array()[0].as_string(),
                                             static_cast<float>(item.as_array()[1].as_number())}
                                     : Piece{item.as_string()});
  }
  return pieces;
}

/// Returns the file's Precompiled normalizer, or null.
Json read_class_pieces(ModelFiles& files, const Json& recipe, Settings& settings, ModelSpec& model) {
  const std::string name = files.has("tokenizer.model") ? "tokenizer.model" : recipe["file"].as_string();
  if (is_rank_file(files.read(name))) refuse("a tiktoken file under a class that expects SentencePiece");
  SentencePieceFile file = parse_file(files, name, parse_sentencepiece);
  Json last = fill_in(recipe["last_pieces"], settings.values);
  if (recipe.contains("has_sentinels")) {
    for (std::uint64_t i = settings.values["extra_ids"].as_count(); i-- > 0;) last.push_back(sentinel(i));
  }
  const Json first = fill_in(recipe["first_pieces"], settings.values);
  std::vector<Piece> pieces = pieces_from(first);
  const bool is_bpe = model.options["type"] == Json("BPE");
  for (std::size_t id = 0; id < file.pieces.size(); ++id) {
    const bool is_moved =
        is_bpe && !first.is_null() && std::ranges::count(first.as_array(), Json(file.pieces[id].text)) != 0;
    if (first.is_null() || (id >= recipe["dropped_pieces"].as_count() && !is_moved))
      pieces.push_back(file.pieces[id]);
  }
  const Json languages = fill_in(recipe["languages"], Json());
  for (const Piece& piece : pieces_from(languages)) pieces.push_back(piece);
  for (const Piece& piece : pieces_from(last)) pieces.push_back(piece);
  settings.values.set("unk_id", file.unk_id);
  extract_for_class(file, pieces, settings, model);
  if (file.charsmap.empty()) return {};
  return Json::object({{"type", "Precompiled"}, {"precompiled_charsmap", file.charsmap}});
}

/// The first id of a token that a Unigram vocabulary may have twice, or else the setting.
std::uint64_t find_unknown(std::string_view token, const Settings& settings, const ModelSpec& model) {
  for (TokenId id = 0; id < model.scores.size(); ++id) {
    if (model.vocabulary.token(id) == token && model.scores[id] == 0) return id;
  }
  return settings.values["unk_id"].is_null() ? 0 : settings.values["unk_id"].as_count();
}

/// mBART's classes add their codes to the older list of special tokens, which the newer one overrides.
void add_languages(const std::string& class_name, const Json& recipe, const ModelFiles& files,
                   const Vocabulary& vocabulary, Settings& settings) {
  Json::Array tokens = fill_in(recipe["languages"], Json()).as_array();
  const auto is_missing = [&](const Json& code) { return vocabulary.find(code.as_string()) == kNoToken; };
  const bool is_first = recipe.contains("puts_languages_first");
  // mBART-50's class would take it for a SentencePiece file's, and move all ids.
  if (!is_first && std::ranges::all_of(tokens, is_missing))
    refuse_class(class_name + " over a vocabulary without language codes", files);
  if (const Json& own = settings.values[kAdditionalTokens]; own.is_array())
    tokens.insert(is_first ? tokens.end() : tokens.begin(), own.as_array().begin(), own.as_array().end());
  settings.values.set(kAdditionalTokens, tokens);
}

/// Keeps only the vocabulary, the merges and the post-processor of what `spec` holds.
void rebuild(ModelFiles& files, const std::string& class_name, const Json& recipe, Settings& settings,
             TokenizerSpec& spec) {
  ModelSpec& model = spec.model;
  const Json options = fill_in(recipe["model"], settings.values);
  if (!model.options.is_null() && model.options["type"] != options["type"]) {
    refuse_class(class_name + " over a " + printable(model.options["type"].as_string()) + " model", files);
  }
  Json precompiled = find_precompiled(spec.stages.normalizer);
  model.options = options;
  if (!files.has(kTokenizerJson)) {
    if (recipe["file"] == Json("vocab.json")) {
      read_vocabulary_and_merges(files, MergeLines::all_but_version, model);
    } else if (recipe["file"] == Json("vocab.txt")) {
      read_token_lines(files, model.vocabulary);
    } else {
      precompiled = read_class_pieces(files, recipe, settings, model);
    }
  }
  if (const Json& unknown = options["unk_id"]; unknown.is_string()) {
    model.options.set("unk_id", find_unknown(unknown.as_string(), settings, model));
  }
  if (recipe.contains("has_sentinels")) add_sentinels(settings.values["extra_ids"].as_count(), settings);
  if (recipe.contains("languages")) add_languages(class_name, recipe, files, model.vocabulary, settings);
  Json values = settings.values;
  values.set("precompiled", precompiled);
  spec.stages.normalizer = fill_in(recipe["normalizer"], values);
  spec.stages.pre_tokenizer = fill_in(recipe["pre_tokenizer"], values);
  spec.stages.decoder = fill_in(recipe["decoder"], values);
  spec.stages.added_tokens.clear();
}

/// The listed tokens follow the ranks, with placeholders in their gaps.
void convert_rank_file(ModelFiles& files, const std::string& name, const Settings& settings,
                       TokenizerSpec& spec) {
  parse_file(files, name, [&](std::string_view text) {
    return read_rank_file(text, files.note("pattern").string_or(""), spec);
  });
  const std::uint64_t end = settings.listed.empty() ? 0 : settings.listed.rbegin()->first + 1;
  if (end > kIdLimit) refuse("a vocabulary of more than 2,097,152 ids");
  std::vector<AddedToken>& tokens = spec.stages.added_tokens;
  for (std::uint64_t id = spec.model.vocabulary.size(); id < end; ++id) {
    const auto listed = settings.listed.find(id);
    tokens.push_back(
        to_added_token(listed != settings.listed.end() ? content_of(listed->second) : placeholder(id)));
  }
  if (!settings.values.contains(kExtraTokens)) return;
  for (const Json& token : settings.extra_tokens()) tokens.push_back(to_added_token(content_of(token)));
}

void convert_model_file(ModelFiles& files, Settings& settings, TokenizerSpec& spec) {
  const std::string name = find_model_file(files);
  if (name.empty()) {
    throw TokenizerError("this folder has no tokenizer.json, and no other file that its class can use",
                         "Copy tokenizer.json from the model's repository.");
  }
  if (is_rank_file(files.read(name))) return convert_rank_file(files, name, settings, spec);
  convert_without_class(parse_file(files, name, parse_sentencepiece), settings, spec);
}

Json choose_post_processor(const Json& recipe, const Settings& settings, const TokenizerSpec& spec) {
  const Json& own = spec.stages.post_processor;
  const bool is_asked =
      settings.values.contains("add_bos_token") || settings.values.contains("add_eos_token");
  if (recipe.contains("roberta")) {
    Json processor = fill_in(recipe["roberta"], settings.values);
    processor.set("type", "RobertaProcessing");
    for (const char* key : {"cls", "sep"}) {
      const std::string role = processor[key].as_string();
      const TokenId id = id_in(spec, settings, role);
      processor.set(key, Json::array({content_of(settings.values[role]), id}));
    }
    return processor;
  }
  if (recipe.contains("single") && !(recipe.contains("prefers_file") && (is_asked || !own.is_null()))) {
    return make_template(fill_in(recipe["single"], settings.values).as_string(),
                         fill_in(recipe["pair"], settings.values).as_string(), settings, spec);
  }
  return is_asked || own.is_null() || recipe.contains("ignores_file_processor")
             ? bos_eos_template(settings, spec)
             : own;
}

void refuse_settings(const Json& recipe, const Json& values, const Stages& stages) {
  for (const Json& key : recipe.contains("refuses") ? recipe["refuses"].as_array() : Json::Array()) {
    if (is_set(values[key.as_string()])) refuse("the setting " + key.dump() + " of this tokenizer class");
  }
  if (values.contains("fast_tokenizer_files")) refuse("the setting \"fast_tokenizer_files\"");
  // It swaps in this pattern for some models, by what the hub says of them.
  if (is_set(values["fix_mistral_regex"]) &&
      stages.pre_tokenizer.dump().find(Json(patterns::kTekken).dump()) == std::string::npos) {
    refuse("the setting \"fix_mistral_regex\" over a file with another pattern");
  }
}

}  // namespace

std::string find_model_file(const ModelFiles& files) {
  for (const char* name : {"tokenizer.model", "tiktoken.model"}) {
    if (files.has(name)) return name;
  }
  return {};
}

TokenizerSpec load_fast_class(ModelFiles& files, const std::string& class_name, Json config) {
  const Json recipe = find_recipe(class_name);
  TokenizerSpec spec;
  Json file;
  if (files.has(kTokenizerJson)) {
    // A class reads the scores with Python's parser.
    file = parse_file(files, kTokenizerJson, [&](std::string_view text) {
      return read_tokenizer_json(text, spec, recipe.is_null() ? Scores::as_tokenizers : Scores::exact);
    });
    config.erase("add_bos_token");
    config.erase("add_eos_token");
  }
  Settings settings = read_settings(files, std::move(config), false, [&] { return file["added_tokens"]; });
  take_sides(file, settings);
  apply_defaults(recipe, settings);
  settings.set_default("pad_token", file["padding"]["pad_token"]);
  if (!recipe.is_null()) {
    rebuild(files, class_name, recipe, settings, spec);
  } else if (file.is_null()) {
    convert_model_file(files, settings, spec);
  }
  refuse_settings(recipe, settings.values, spec.stages);

  add_configured_tokens(settings, spec.stages);
  const bool resets = recipe.contains("resets_special_tokens");
  if (resets || recipe.contains("marks_special_tokens")) {
    for (const Json& token : settings.special_tokens()) {
      spec.stages.added_tokens.push_back(to_added_token(resets ? content_of(token) : token, true));
    }
  }
  spec.stages.post_processor = choose_post_processor(recipe, settings, spec);
  if (recipe.contains("languages") && !recipe.contains("puts_languages_first")) {
    // mBART-50's class lists its codes as special in the end, even if that adds none of them.
    Json::Array tokens = settings.extra_tokens();
    for (const Json codes = fill_in(recipe["languages"], Json()); const Json& code : codes.as_array()) {
      if (std::ranges::count(tokens, code.as_string(), content_of) == 0) tokens.push_back(code);
    }
    settings.values.set(kExtraTokens, tokens);
  }
  spec.source.config = resolved_config(settings, class_name);
  return spec;
}

TokenizerSpec load_old_fast_class(ModelFiles& files, const std::string& class_name, Json config) {
  const bool is_llama = class_name == "LlamaTokenizerFast";
  const bool sets_template = is_llama || class_name == "GPTNeoXTokenizerFast";
  const bool is_plain = class_name == "PreTrainedTokenizerFast" || class_name == "BloomTokenizerFast" ||
                        class_name == kPlainClass;
  if ((sets_template || is_plain) && !files.has(kTokenizerJson)) {
    throw TokenizerError(
        "transformers 4's " + printable(class_name) + " needs a tokenizer.json, which this folder lacks",
        "That is the class for use_fast=False, which calibration recipes use unless told otherwise.");
  }
  // With add_prefix_space set, Llama's class converts the SentencePiece file anew.
  if (!(sets_template || is_plain) || (is_llama && !config["add_prefix_space"].is_null())) {
    refuse_class(printable(class_name) + " with use_fast=False", files);
  }
  TokenizerSpec spec;
  const Json file = parse_file(files, kTokenizerJson,
                               [&](std::string_view text) { return read_tokenizer_json(text, spec); });
  Settings settings = read_settings(files, std::move(config), true, [&] { return file["added_tokens"]; });
  take_sides(file, settings);
  if (is_llama) settings.set_default("add_bos_token", true);
  if (sets_template) {
    apply_defaults(find_recipe(is_llama ? "LlamaTokenizer" : "GPT2Tokenizer"), settings);
  }
  if (Json& first = spec.stages.pre_tokenizer; first["type"] == Json("ByteLevel")) {
    first.set("add_prefix_space", is_set(settings.values["add_prefix_space"]));
  }
  add_configured_tokens(settings, spec.stages);
  if (sets_template) spec.stages.post_processor = bos_eos_template(settings, spec);
  spec.source.config = resolved_config(settings, class_name);
  return spec;
}

}  // namespace tokenmill
