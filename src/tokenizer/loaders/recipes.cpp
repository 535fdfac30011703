#include "tokenizer/loaders/recipes.h"

#include "tokenizer/loaders/settings.h"
#include "tokenizer/loaders/stage_json.h"
#include "tokenizer/scanner/split_rules.h"

namespace tokenmill {
namespace {

struct Recipe {
  std::string_view name;
  /// The recipe that this one changes. Defaults are merged, and other members replaced.
  std::string_view base;
  std::string_view json;
};

// Names in lower case are shared parts, and no class.
constexpr Recipe kRecipes[] = {
    {"byte-level", "", R"({
      "defaults": {"add_prefix_space": false},
      "file": "vocab.json",
      "model": {"type": "BPE"},
      "pre_tokenizer": {"type": "ByteLevel", "add_prefix_space": "$add_prefix_space", "trim_offsets": true,
                        "use_regex": true},
      "decoder": {"type": "ByteLevel", "add_prefix_space": true, "trim_offsets": true, "use_regex": true}})"},
    {"GPT2Tokenizer", "byte-level", R"({
      "defaults": {"bos_token": "<|endoftext|>", "eos_token": "<|endoftext|>", "unk_token": "<|endoftext|>",
                   "pad_token": null}})"},
    {"CodeGenTokenizer", "GPT2Tokenizer", R"({"refuses": ["return_token_type_ids"]})"},
    {"GPTNeoXTokenizer", "GPT2Tokenizer", R"({
      "defaults": {"pad_token": "<|padding|>"},
      "normalizer": {"type": "NFC"},
      "ignores_file_processor": true})"},
    {"WhisperTokenizer", "GPT2Tokenizer", R"({
      "single": "<|startoftranscript|> <|notimestamps|> A eos_token",
      "pair": "<|startoftranscript|> <|notimestamps|> A B:1 eos_token:1",
      "refuses": ["language", "task", "predict_timestamps"]})"},
    {"Qwen2Tokenizer", "Qwen3_5Tokenizer", R"({
      "pre_tokenizer": {"type": "Sequence", "pretokenizers": ["$qwen2_split",
        {"type": "ByteLevel", "add_prefix_space": "$add_prefix_space", "trim_offsets": true,
         "use_regex": false}]},
      "resets_special_tokens": true})"},
    {"Qwen3_5Tokenizer", "byte-level", R"({
      "defaults": {"eos_token": "<|endoftext|>", "unk_token": "<|endoftext|>", "pad_token": "<|endoftext|>"},
      "normalizer": {"type": "NFC"},
      "pre_tokenizer": {"type": "Sequence", "pretokenizers": ["$qwen3_5_split",
        {"type": "ByteLevel", "add_prefix_space": "$add_prefix_space", "trim_offsets": true,
         "use_regex": false}]}})"},
    {"CohereTokenizer", "byte-level", R"({
      "defaults": {"bos_token": "<BOS_TOKEN>", "eos_token": "<|END_OF_TURN_TOKEN|>", "unk_token": "<UNK>",
                   "sep_token": "<SEP>", "pad_token": "<PAD>", "cls_token": "<CLS>",
                   "mask_token": "<MASK_TOKEN>", "padding_side": "left"},
      "normalizer": {"type": "NFC"},
      "pre_tokenizer": {"type": "Sequence", "pretokenizers": [{"type": "Digits", "individual_digits": true},
        {"type": "ByteLevel", "add_prefix_space": "$add_prefix_space", "trim_offsets": true,
         "use_regex": true}]},
      "marks_special_tokens": true})"},
    {"RobertaTokenizer", "byte-level", R"({
      "defaults": {"bos_token": "<s>", "eos_token": "</s>", "unk_token": "<unk>", "sep_token": "</s>",
                   "pad_token": "<pad>", "cls_token": "<s>", "mask_token": "<mask>", "trim_offsets": true},
      "roberta": {"cls": "cls_token", "sep": "sep_token", "trim_offsets": "$trim_offsets",
                  "add_prefix_space": "$add_prefix_space"}})"},
    {"DebertaTokenizer", "byte-level", R"({
      "defaults": {"bos_token": "[CLS]", "eos_token": "[SEP]", "unk_token": "[UNK]", "sep_token": "[SEP]",
                   "pad_token": "[PAD]", "cls_token": "[CLS]", "mask_token": "[MASK]",
                   "model_input_names": ["input_ids", "attention_mask", "token_type_ids"]},
      "single": "cls_token A sep_token",
      "pair": "cls_token A sep_token sep_token B sep_token"})"},
    {"CLIPTokenizer", "byte-level", R"({
      "defaults": {"bos_token": "<|startoftext|>", "eos_token": "<|endoftext|>", "unk_token": "<|endoftext|>",
                   "pad_token": "<|endoftext|>"},
      "model": {"type": "BPE", "unk_token": "$unk_token", "end_of_word_suffix": "</w>"},
      "normalizer": {"type": "Sequence", "normalizers": [{"type": "NFC"},
        {"type": "Replace", "pattern": {"Regex": "\\s+"}, "content": " "}, {"type": "Lowercase"}]},
      "pre_tokenizer": {"type": "Sequence", "pretokenizers": [
        {"type": "Split", "behavior": "Removed", "invert": true, "pattern": {"Regex":
  "<\\|startoftext\\|>|<\\|endoftext\\|>|'s|'t|'re|'ve|'m|'ll|'d|[\\p{L}]+|[\\p{N}]|[^\\s\\p{L}\\p{N}]+"}},
        {"type": "ByteLevel", "add_prefix_space": false, "trim_offsets": true, "use_regex": true}]},
      "decoder": {"type": "Sequence", "decoders": [
        {"type": "ByteLevel", "add_prefix_space": true, "trim_offsets": true, "use_regex": true},
        {"type": "Replace", "pattern": {"String": "</w>"}, "content": " "},
        {"type": "Replace", "pattern": {"Regex": "\\A[\\s\u001c-\u001f]+|[\\s\u001c-\u001f]+\\z"},
         "content": ""}]},
      "roberta": {"cls": "bos_token", "sep": "eos_token", "trim_offsets": false, "add_prefix_space": false}})"},

    {"LlamaTokenizer", "", R"({
      "defaults": {"bos_token": "<s>", "eos_token": "</s>", "unk_token": "<unk>", "add_prefix_space": true,
                   "padding_side": "left"},
      "file": "tokenizer.model",
      "model": {"type": "BPE", "fuse_unk": true, "byte_fallback": true},
      "pre_tokenizer": {"type": "Metaspace", "replacement": "▁", "split": false, "prepend_scheme":
        {"if": "add_prefix_space", "then": {"if": "legacy", "then": "always", "else": "first"},
         "else": "never"}},
      "decoder": {"if": "add_prefix_space", "then": "$stripping_decoder", "else": "$marker_decoder"}})"},
    {"CodeLlamaTokenizer", "LlamaTokenizer", R"({
      "defaults": {"prefix_token": "▁<PRE>", "middle_token": "▁<MID>", "suffix_token": "▁<SUF>",
                   "eot_token": "▁<EOT>", "fill_token": "<FILL_ME>", "add_bos_token": true},
      "model": {"type": "BPE", "unk_token": "$unk_token", "fuse_unk": true, "byte_fallback": true},
      "pre_tokenizer": {"type": "Metaspace", "replacement": "▁", "split": false,
                        "prepend_scheme": {"if": "add_prefix_space", "then": "first", "else": "never"}},
      "decoder": "$stripping_decoder"})"},
    {"GemmaTokenizer", "", R"({
      "defaults": {"bos_token": "<bos>", "eos_token": "<eos>", "unk_token": "<unk>", "pad_token": "<pad>",
                   "mask_token": "<mask>", "padding_side": "left"},
      "file": "tokenizer.model",
      "model": {"type": "BPE", "unk_token": "$unk_token", "fuse_unk": true, "byte_fallback": true},
      "normalizer": {"type": "Replace", "pattern": {"String": " "}, "content": "▁"},
      "pre_tokenizer": {"type": "Split", "pattern": {"String": " "}, "behavior": "MergedWithPrevious",
                        "invert": false},
      "decoder": "$marker_decoder"})"},

    {"word-piece", "", R"({
      "defaults": {"unk_token": "[UNK]", "do_lower_case": true, "tokenize_chinese_chars": true},
      "file": "vocab.txt",
      "model": {"type": "WordPiece", "unk_token": "$unk_token", "continuing_subword_prefix": "##",
                "max_input_chars_per_word": 100},
      "normalizer": {"type": "BertNormalizer", "clean_text": true, "lowercase": "$do_lower_case",
                     "handle_chinese_chars": "$tokenize_chinese_chars", "strip_accents": "$strip_accents"},
      "pre_tokenizer": {"type": "BertPreTokenizer"},
      "decoder": {"type": "WordPiece", "prefix": "##", "cleanup": true}})"},
    {"BertTokenizer", "word-piece", R"({
      "defaults": {"sep_token": "[SEP]", "pad_token": "[PAD]", "cls_token": "[CLS]", "mask_token": "[MASK]",
                   "model_input_names": ["input_ids", "token_type_ids", "attention_mask"]},
      "single": "cls_token A sep_token",
      "pair": "cls_token A sep_token B:1 sep_token:1"})"},
    {"DistilBertTokenizer", "BertTokenizer",
     R"({"defaults": {"model_input_names": ["input_ids", "attention_mask"]}})"},
    {"DPRContextEncoderTokenizer", "BertTokenizer", R"({
      "normalizer": {"type": "BertNormalizer", "clean_text": true, "lowercase": true,
                     "handle_chinese_chars": "$tokenize_chinese_chars", "strip_accents": "$strip_accents"}})"},
    {"DPRQuestionEncoderTokenizer", "DPRContextEncoderTokenizer", "{}"},
    {"MPNetTokenizer", "word-piece", R"({
      "defaults": {"bos_token": "<s>", "eos_token": "</s>", "sep_token": "</s>", "pad_token": "<pad>",
                   "cls_token": "<s>", "mask_token": "<mask>"},
      "roberta": {"cls": "cls_token", "sep": "sep_token", "trim_offsets": true, "add_prefix_space": false},
      "mask_takes_space": true})"},

    {"unigram", "", R"({
      "defaults": {"unk_token": "<unk>", "pad_token": "<pad>", "add_prefix_space": true},
      "file": "spiece.model",
      "normalizer": "$precompiled",
      "pre_tokenizer": {"type": "Sequence", "pretokenizers": [{"type": "WhitespaceSplit"},
        {"if": "add_prefix_space", "then": "$metaspace", "else": "$bare_metaspace"}]},
      "decoder": {"if": "add_prefix_space", "then": "$metaspace", "else": "$bare_metaspace"}})"},
    {"T5Tokenizer", "unigram", R"({
      "defaults": {"eos_token": "</s>", "extra_ids": 100},
      "model": {"type": "Unigram", "unk_id": 2},
      "pre_tokenizer": {"type": "Sequence", "pretokenizers": [{"type": "WhitespaceSplit"}, "$metaspace"]},
      "decoder": "$metaspace",
      "single": "A eos_token",
      "pair": "A eos_token B eos_token",
      "has_sentinels": true})"},
    {"XLMRobertaTokenizer", "unigram", R"({
      "defaults": {"bos_token": "<s>", "eos_token": "</s>", "sep_token": "</s>", "cls_token": "<s>",
                   "mask_token": "<mask>"},
      "file": "sentencepiece.bpe.model",
      "first_pieces": ["$bos_token", "$pad_token", "$eos_token", "$unk_token"],
      "dropped_pieces": 3,
      "last_pieces": ["$mask_token"],
      "model": {"type": "Unigram", "unk_id": 3},
      "single": "bos_token A eos_token",
      "pair": "bos_token A eos_token eos_token B eos_token"})"},
    {"CamembertTokenizer", "XLMRobertaTokenizer", R"({
      "defaults": {"additional_special_tokens": ["<s>NOTUSED", "</s>NOTUSED", "<unk>NOTUSED"]},
      "first_pieces": ["<s>NOTUSED", "$pad_token", "</s>NOTUSED", "$unk_token", ["<unk>NOTUSED", -100]],
      "dropped_pieces": 1,
      "model": {"type": "Unigram", "unk_id": "$unk_token"},
      "mask_takes_space": true})"},
    {"AlbertTokenizer", "unigram", R"({
      "defaults": {"bos_token": "[CLS]", "eos_token": "[SEP]", "sep_token": "[SEP]", "cls_token": "[CLS]",
                   "mask_token": "[MASK]", "do_lower_case": true},
      "model": {"type": "Unigram", "unk_id": 1},
      "normalizer": {"type": "Sequence", "normalizers": [
        {"type": "Replace", "pattern": {"String": "``"}, "content": "\""},
        {"type": "Replace", "pattern": {"String": "''"}, "content": "\""},
        {"if": "keep_accents", "else": {"type": "NFKD"}},
        {"if": "keep_accents", "else": {"type": "StripAccents"}},
        {"if": "do_lower_case", "then": {"type": "Lowercase"}}, "$precompiled"]},
      "single": "cls_token A sep_token",
      "pair": "cls_token A sep_token B:1 sep_token:1",
      "prefers_file": true})"},
    {"DebertaV2Tokenizer", "", R"({
      "defaults": {"bos_token": "[CLS]", "eos_token": "[SEP]", "unk_token": "[UNK]", "sep_token": "[SEP]",
                   "pad_token": "[PAD]", "cls_token": "[CLS]", "mask_token": "[MASK]", "add_prefix_space": true,
                   "unk_id": 1,
                   "model_input_names": ["input_ids", "attention_mask", "token_type_ids"]},
      "file": "spm.model",
      "model": {"type": "Unigram", "unk_id": "$unk_token"},
      "normalizer": {"type": "Sequence", "normalizers": [
        {"if": "do_lower_case", "then": {"type": "Lowercase"}},
        {"if": "precompiled", "then": "$precompiled",
         "else": {"type": "Replace", "pattern": {"Regex": "\\s{2,}|[\\n\\r\\t]"}, "content": " "}},
        {"if": "precompiled", "else": {"type": "NFC"}},
        {"type": "Strip", "strip_left": false, "strip_right": true},
        {"if": "precompiled", "then": {"type": "Replace", "pattern": {"Regex": " {2,}"}, "content": " "}}]},
      "pre_tokenizer": {"type": "Sequence", "pretokenizers": [
        {"if": "split_by_punct", "then": {"type": "Punctuation", "behavior": "Isolated"}},
        {"type": "Metaspace", "replacement": "▁", "split": true,
         "prepend_scheme": {"if": "add_prefix_space", "then": "always", "else": "first"}}]},
      "decoder": "$metaspace",
      "single": "cls_token A sep_token",
      "pair": "cls_token A sep_token B:1 sep_token:1"})"},
    {"XLNetTokenizer", "unigram", R"({
      "defaults": {"bos_token": "<s>", "eos_token": "</s>", "sep_token": "<sep>", "cls_token": "<cls>",
                   "mask_token": "<mask>", "additional_special_tokens": ["<eop>", "<eod>"],
                   "padding_side": "left"},
      "model": {"type": "Unigram", "unk_id": ""},
      "normalizer": {"type": "Sequence", "normalizers": [
        {"type": "Replace", "pattern": {"String": "``"}, "content": "\""},
        {"type": "Replace", "pattern": {"String": "''"}, "content": "\""},
        {"type": "NFKD"}, {"type": "StripAccents"},
        {"if": "do_lower_case", "then": {"type": "Lowercase"}}, "$precompiled"]},
      "pre_tokenizer": {"type": "Sequence", "pretokenizers": [{"type": "WhitespaceSplit"}, "$metaspace"]},
      "decoder": "$metaspace",
      "single": "A sep_token cls_token:2",
      "pair": "A sep_token B:1 sep_token:1 cls_token:2",
      "mask_takes_space": true})"},

    {"translation", "", R"({
      "defaults": {"eos_token": "</s>", "unk_token": "<unk>", "sep_token": "</s>", "pad_token": "<pad>",
                   "cls_token": "<s>", "mask_token": "<mask>", "src_lang": "en_XX"},
      "file": "sentencepiece.bpe.model",
      "first_pieces": ["$bos_token", "$pad_token", "$eos_token", "$unk_token"],
      "dropped_pieces": 3,
      "model": {"type": "Unigram", "unk_id": 3},
      "pre_tokenizer": "$metaspace",
      "decoder": "$metaspace",
      "single": "src_lang A eos_token",
      "pair": "src_lang A B eos_token",
      "mask_takes_space": true})"},
    {"MBartTokenizer", "translation", R"({
      "defaults": {"bos_token": "<s>"},
      "languages": "$mbart_languages",
      "puts_languages_first": true,
      "last_pieces": ["$mask_token"],
      "normalizer": {"type": "Sequence", "normalizers": ["$precompiled",
        {"type": "Strip", "strip_left": false, "strip_right": true},
        {"type": "Replace", "pattern": {"Regex": " {2,}"}, "content": "▁"}]},
      "pre_tokenizer": {"type": "Sequence", "pretokenizers": [{"type": "WhitespaceSplit"}, "$metaspace"]},
      "single": "A eos_token src_lang",
      "pair": "A B eos_token src_lang"})"},
    {"MBart50Tokenizer", "translation", R"({
      "languages": "$mbart50_languages",
      "first_pieces": ["$cls_token", "$pad_token", "$eos_token", "$unk_token"],
      "last_pieces": ["$mask_token"],
      "normalizer": {"type": "Sequence", "normalizers": ["$precompiled",
        {"type": "Strip", "strip_left": false, "strip_right": true},
        {"type": "Replace", "pattern": {"Regex": " {2,}"}, "content": " "}]}})"},
    {"NllbTokenizer", "translation", R"({
      "defaults": {"bos_token": "<s>", "src_lang": "eng_Latn", "additional_special_tokens": "$nllb_languages"},
      "dropped_pieces": 0,
      "ignores_null_list": true,
      "model": {"type": "BPE", "unk_token": "$unk_token", "fuse_unk": true},
      "normalizer": {"if": "precompiled", "then": {"type": "Sequence", "normalizers": ["$precompiled",
        {"type": "Replace", "pattern": {"Regex": " {2,}"}, "content": " "}]}},
      "single": {"if": "legacy_behaviour", "then": "A eos_token src_lang", "else": "src_lang A eos_token"},
      "pair": {"if": "legacy_behaviour", "then": "A B eos_token src_lang", "else": "src_lang A B eos_token"},
      "mask_takes_space": {"normalized": true}})"},
};

#include "tokenizer/loaders/generated/languages.inc"

/// Stages and lists that recipes name like settings.
const Json& shared_stages() {
  static const Json stages =
      Json::object({{"qwen2_split", stage::isolate(patterns::kQwen2)},
                    {"qwen3_5_split", stage::isolate(patterns::kQwen35)},
                    {"metaspace", stage::metaspace(stage::kMarker, "always", true)},
                    {"bare_metaspace", stage::metaspace(stage::kMarker, "never", true)},
                    {"marker_decoder", stage::marker_decoder(false)},
                    {"stripping_decoder", stage::marker_decoder(true)},
                    {"mbart_languages", Json::parse(kMBartLanguages)},
                    {"mbart50_languages", Json::parse(kMBart50Languages)},
                    {"nllb_languages", Json::parse(kNllbLanguages)}});
  return stages;
}

}  // namespace

Json find_recipe(std::string_view class_name) {
  for (const Recipe& recipe : kRecipes) {
    if (recipe.name != class_name) continue;
    Json result = find_recipe(recipe.base);
    Json defaults = result["defaults"];
    const Json own = Json::parse(recipe.json);
    for (const auto& [key, value] : own.as_object()) result.set(key, value);
    if (own.contains("defaults")) {
      for (const auto& [key, value] : own["defaults"].as_object()) defaults.set(key, value);
      result.set("defaults", defaults);
    }
    return result;
  }
  return {};
}

Json fill_in(const Json& part, const Json& settings) {
  if (part.is_string() && part.as_string().starts_with('$')) {
    const std::string name = part.as_string().substr(1);
    if (shared_stages().contains(name)) return shared_stages()[name];
    return settings[name].contains("content") ? settings[name]["content"] : settings[name];
  }
  if (part.contains("if")) {
    return fill_in(part[is_set(settings[part["if"].as_string()]) ? "then" : "else"], settings);
  }
  if (part.is_array()) {
    Json::Array items;
    for (const Json& item : part.as_array()) items.push_back(fill_in(item, settings));
    std::erase(items, Json());
    return items;
  }
  if (!part.is_object()) return part;
  Json members = Json::object();
  for (const auto& [key, value] : part.as_object()) members.set(key, fill_in(value, settings));
  return members;
}

}  // namespace tokenmill
