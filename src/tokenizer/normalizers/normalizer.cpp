#include "tokenizer/normalizers/normalizer.h"

#include "base/printable.h"
#include "tokenizer/normalizers/character_maps.h"
#include "tokenizer/normalizers/edits.h"
#include "tokenizer/normalizers/precompiled.h"
#include "tokenizer/normalizers/sentencepiece.h"
#include "tokenizer/refusal.h"

namespace tokenmill {
namespace {

std::vector<NormalizerPtr> bert(const Json& json) {
  std::vector<NormalizerPtr> steps;
  const bool lowercase = json.at("lowercase").as_bool();
  if (json.at("clean_text").as_bool()) steps.push_back(character_map(CharacterMap::bert_clean));
  if (json.at("handle_chinese_chars").as_bool())
    steps.push_back(character_map(CharacterMap::bert_ideographs));
  if (json["strip_accents"].bool_or(lowercase)) {
    steps.push_back(normal_form(unicode::Form::nfd));
    steps.push_back(character_map(CharacterMap::bert_accents));
  }
  if (lowercase) steps.push_back(character_map(CharacterMap::lowercase));
  return steps;
}

/// Old files leave the type out, and the fields tell it.
std::string type_of(const Json& json) {
  constexpr std::pair<std::string_view, std::string_view> kTelltales[] = {
      {"clean_text", "BertNormalizer"},        {"strip_left", "Strip"}, {"normalizers", "Sequence"},
      {"precompiled_charsmap", "Precompiled"}, {"pattern", "Replace"},  {"prepend", "Prepend"}};
  for (const auto& [field, type] : kTelltales) {
    if (json.contains(field) && !json.contains("type")) return std::string(type);
  }
  return json.at("type").as_string();
}

}  // namespace

std::vector<NormalizerPtr> parse_normalizer(const Json& json) {
  if (json.is_null()) return {};
  const std::string type = type_of(json);
  if (type == "Sequence") {
    std::vector<NormalizerPtr> steps;
    for (const Json& item : json.at("normalizers").as_array()) {
      for (NormalizerPtr& step : parse_normalizer(item)) steps.push_back(std::move(step));
    }
    return steps;
  }
  if (type == "BertNormalizer") return bert(json);
  if (type == "NFC") return {normal_form(unicode::Form::nfc)};
  if (type == "NFD") return {normal_form(unicode::Form::nfd)};
  if (type == "NFKC") return {normal_form(unicode::Form::nfkc)};
  if (type == "NFKD") return {normal_form(unicode::Form::nfkd)};
  if (type == "Lowercase") return {character_map(CharacterMap::lowercase)};
  if (type == "StripAccents") return {character_map(CharacterMap::strip_accents)};
  if (type == "Nmt") return {character_map(CharacterMap::nmt)};
  if (type == "ByteLevel") return {std::make_shared<SpellBytes>()};
  if (type == "Precompiled") return {precompiled(json.at("precompiled_charsmap").as_string())};
  if (type == "Prepend") return {std::make_shared<Prepend>(json.at("prepend").as_string())};
  if (type == "Strip") {
    return {std::make_shared<Strip>(json.at("strip_left").as_bool(), json.at("strip_right").as_bool())};
  }
  if (type == "Replace") {
    return {std::make_shared<Replace>(parse_pattern(json.at("pattern")), json.at("content").as_string())};
  }
  if (type == "SentencePiece") return {sentencepiece_normalizer(json)};
  if (type == "DropSpaceBeforeSpecial") return {drop_space_before_special(json)};
  refuse("the normalizer " + quote(type));
}

}  // namespace tokenmill
