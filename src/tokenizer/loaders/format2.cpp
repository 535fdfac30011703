#include "tokenizer/loaders/format2.h"

#include <set>

#include "base/printable.h"
#include "tokenizer/loaders/stage_json.h"
#include "tokenizer/refusal.h"
#include "tokenizer/scanner/split_rules.h"
#include "tokenizer/text/byte_alphabet.h"

namespace tokenmill {
namespace {

/// Regexes become plain strings wherever that keeps their meaning, and splits get their defaults.
Json in_old_spelling(const Json& json) {
  if (json.is_array()) {
    Json items = Json::array();
    for (const Json& item : json.as_array()) items.push_back(in_old_spelling(item));
    return items;
  }
  if (!json.is_object()) return json;
  if (json.contains("syntax") &&
      (json["syntax"] == Json("oniguruma") || rules_for_pattern(json.at("pattern").as_string()))) {
    return json.at("pattern");
  }
  Json result = Json::object();
  for (const auto& [key, value] : json.as_object()) result.set(key, in_old_spelling(value));
  if (json["type"] == Json("Split")) {
    result.set("behavior", json["behavior"].string_or("Isolated"));
    result.set("invert", json["invert"].bool_or(false));
  }
  return result;
}

Json::Array convert_piece_normalizer(const Json& json, const Json::Array& splits) {
  if (json.is_null()) return {};
  const std::string& type = json.at("type").as_string();
  if (type == "PrefixSpace") return {stage::metaspace(" ", "always", false)};
  if (type != "Metaspace") refuse("the piece normalizer " + quote(type));
  const std::string& marker = json.at("replacement").as_string();
  const std::string& scheme = json.at("prepend").as_string();
  const Json metaspace = stage::metaspace(marker, scheme, false);
  const std::string match = json["whitespace_match"].string_or("only_space");
  if (match == "only_space") return {metaspace};
  if (match != "any_unicode") refuse("the whitespace match " + quote(match));
  // Words are joined by markers here. Keeping them apart is the same if the next step parts them again.
  const bool splits_words = !splits.empty() && splits[0]["pattern"]["String"] == Json(marker) &&
                            splits[0]["behavior"] == Json("MergedWithNext") && !splits[0]["invert"].as_bool();
  if (!splits_words || scheme != "always") {
    refuse("an any_unicode Metaspace that does not always prepend and split");
  }
  return {stage::named("WhitespaceSplit"), metaspace};
}

Json convert_template(const Json& items, const Vocabulary& vocabulary, Json& special_tokens) {
  Json pieces = Json::array();
  const auto add = [&](const char* kind, const Json& id, const Json& item) {
    const Json type_id = item["type_id"].is_null() ? Json(0) : item["type_id"];
    pieces.push_back(Json::object({{kind, Json::object({{"id", id}, {"type_id", type_id}})}}));
  };
  for (const Json& item : items.as_array()) {
    if (item.contains("seq")) {
      add("Sequence", item["seq"], item);
      continue;
    }
    for (const Json& id : item.at("ids").as_array()) {
      const std::string name(vocabulary.token(static_cast<TokenId>(id.as_count())).value_or(id.dump()));
      special_tokens.set(
          name, Json::object({{"id", name}, {"ids", Json::array({id})}, {"tokens", Json::array({name})}}));
      add("SpecialToken", name, item);
    }
  }
  return pieces;
}

/// Format 2.0 reads such a vocabulary as bytes, which differs from format 1.0 only in these two cases.
void check_byte_level(const TokenizerSpec& spec) {
  const Vocabulary& vocabulary = spec.model.vocabulary;
  std::set<std::string_view> added;
  for (const AddedToken& token : spec.stages.added_tokens) added.insert(token.content);
  std::size_t single_bytes = 0;
  vocabulary.for_each([&](std::string_view token, TokenId /*id*/) {
    const std::optional<std::string> bytes = byte_alphabet::read(token);
    if (!bytes && !added.contains(token)) {
      refuse("the token " + quote(token) + ", outside the byte alphabet in format 2.0,");
    }
    single_bytes += bytes && bytes->size() == 1 ? 1 : 0;
  });
  if (single_bytes != 256 && spec.model.options["byte_fallback"].bool_or(false)) {
    refuse("byte fallback in a byte-level model of format 2.0");
  }
}

}  // namespace

void convert_format2(const Json& piece_normalizer, TokenizerSpec& spec) {
  Stages& stages = spec.stages;
  stages.normalizer = in_old_spelling(stages.normalizer);
  stages.decoder = in_old_spelling(stages.decoder);

  const Json old = in_old_spelling(stages.pre_tokenizer);
  Json::Array splits = old.contains("pretokenizers") ? old["pretokenizers"].as_array() : Json::Array{old};
  std::erase(splits, Json());
  Json::Array steps = convert_piece_normalizer(piece_normalizer, splits);
  steps.insert(steps.end(), splits.begin(), splits.end());
  if (spec.model.options["byte_level"].bool_or(false)) {
    check_byte_level(spec);
    steps.push_back(stage::byte_level());
  }
  spec.model.options.erase("byte_level");
  stages.pre_tokenizer = steps.empty() ? Json() : stage::sequence("pretokenizers", steps);

  if (Json& processor = stages.post_processor; processor["type"] == Json("TemplateProcessing")) {
    Json special_tokens = Json::object();
    for (const char* key : {"single", "pair"}) {
      processor.set(key, convert_template(processor.at(key), spec.model.vocabulary, special_tokens));
    }
    processor.set("special_tokens", special_tokens);
  }
}

}  // namespace tokenmill
