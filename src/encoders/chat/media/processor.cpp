#include "encoders/chat/media/processor.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <set>
#include <utility>

#include "base/printable.h"
#include "base/text.h"
#include "tokenizer/engine.h"
#include "tokenizer/loaders/model_files.h"
#include "tokenizer/token_roles.h"

namespace tokenmill::chat {
namespace {

using UserSettings = std::map<std::string, std::string>;

/// A user's setting, and the key under which a medium's rule looks for it.
struct SettingName {
  std::string_view name;
  Medium medium;
  std::string_view key;
};

constexpr SettingName kSettingNames[] = {{"min_pixels", Medium::image, "min_pixels"},
                                         {"max_pixels", Medium::image, "max_pixels"},
                                         {"min_pixels", Medium::video, "image_min_pixels"},
                                         {"max_pixels", Medium::video, "image_max_pixels"},
                                         {"shrink_to_pixels", Medium::image, "shrink_to_pixels"},
                                         {"max_patches", Medium::image, "max_patches"},
                                         {"max_slice_nums", Medium::image, "max_slice_nums"},
                                         {"max_soft_tokens", Medium::image, "max_soft_tokens"},
                                         {"video_min_pixels", Medium::video, "min_pixels"},
                                         {"video_max_pixels", Medium::video, "max_pixels"},
                                         {"video_max_slice_nums", Medium::video, "max_slice_nums"},
                                         {"video_max_soft_tokens", Medium::video, "max_soft_tokens"},
                                         {"audio_in_video", Medium::video, "audio_in_video"},
                                         {"fps", Medium::video, "fps"},
                                         {"num_frames", Medium::video, "num_frames"},
                                         {"min_frames", Medium::video, "min_frames"},
                                         {"max_frames", Medium::video, "max_frames"}};

constexpr std::string_view kProcessorParts[] = {"image_processor", "video_processor", "feature_extractor"};
constexpr std::string_view kCompanyKeys[] = {"", "with_images", "with_video"};

/// transformers 5 nests each part in the processor's file, and earlier versions gave each a file.
Json part_config(const Tokenizer& tokenizer, const Json& whole, Medium medium) {
  if (const Json& nested = whole[kProcessorParts[index_of(medium)]]; nested.is_object()) return nested;
  Json own =
      medium == Medium::video ? read_model_file(tokenizer, "video_preprocessor_config.json") : Json::object();
  return own.as_object().empty() ? read_model_file(tokenizer, "preprocessor_config.json") : own;
}

double parse_setting(const std::string& name, std::string_view text) {
  double number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  const bool is_whole = name == "fps" || number == std::floor(number);
  if (error != std::errc() || end != text.end() || !(number > 0 && number <= kMaxMediaSetting) || !is_whole) {
    throw std::invalid_argument("the media setting " + name + " must be a " +
                                (name == "fps" ? "" : "whole ") + "number above 0, not " + quote(text));
  }
  return number;
}

Json user_layer(const UserSettings& given, Medium medium) {
  Json layer = Json::object();
  for (const SettingName& setting : kSettingNames) {
    const auto found = given.find(std::string(setting.name));
    if (setting.medium == medium && found != given.end())
      layer.set(setting.key, parse_setting(found->first, found->second));
  }
  if (layer.contains("fps") && layer.contains("num_frames"))
    throw std::invalid_argument("the media settings fps and num_frames exclude each other");
  if (layer.contains("fps") || layer.contains("num_frames")) {
    layer.set("do_sample_frames", true);
    layer.set(layer.contains("fps") ? "num_frames" : "fps", Json());
  }
  // Some rules go by the user's limits alone.
  layer.set("user", layer);
  return layer;
}

std::string token_key(Medium medium) { return std::string(kMediumNames[index_of(medium)]) + "_token"; }

/// Which of a family's tokens its template writes for the medium.
std::string placeholder_key(const Json& keys, Medium medium) {
  const std::string given = keys["placeholder"].string_or(keys["token"].string_or(""));
  return given.empty() ? token_key(medium) : std::string(trim(given, "{}"));
}

/// The family's tokens, under the spellings that the model's files give them.
Json tokens_of(const Tokenizer& tokenizer, const Json& family, const Json& whole, bool is_named) {
  Json tokens = family["tokens"].is_null() ? Json::object() : family["tokens"];
  if (is_named) return tokens;
  const Json& config = tokenizer.engine().source().config;
  for (const Json* holder : {&whole, &config["model_specific_special_tokens"], &config}) {
    if (!holder->is_object()) continue;
    for (const auto& [key, value] : holder->as_object()) {
      if (key.ends_with("_token") && value.is_string()) tokens.set(key, value);
    }
  }
  return tokens;
}

/// The first setting in the model's files that is not as the rule needs it.
std::string unmet_requirement(const RuleSettings& settings) {
  if (settings.own("requires").is_null()) return {};
  for (const auto& [key, wanted] : settings.own("requires").as_object()) {
    const Json& found = settings.find({key});
    if (!found.is_null() && found != wanted) return key + "=" + found.dump();
  }
  return {};
}

TokenId id_in_rule(const Json& id, const Tokenizer& tokenizer) {
  const std::int64_t number = id.as_integer();
  // kMediaMark has the bits of -1.
  if (number == -1 || number < INT32_MIN || std::cmp_greater_equal(number, tokenizer.id_limit()))
    throw JsonError("the id " + id.dump() + " is out of range");
  return static_cast<TokenId>(number);
}

void read_ids(const RuleSettings& settings, const Tokenizer& tokenizer, MediaRecipe& recipe) {
  if (!settings.own("id").is_null()) recipe.id = id_in_rule(settings.own("id"), tokenizer);
  if (recipe.id && !settings.own("wording").is_null()) throw JsonError("a wording needs a token, not an id");
  for (const auto& [key, ids] :
       {std::pair("head_ids", &recipe.head_ids), std::pair("tail_ids", &recipe.tail_ids)}) {
    if (settings.own(key).is_null()) continue;
    for (const Json& id : settings.own(key).as_array()) ids->push_back(id_in_rule(id, tokenizer));
  }
}

MediaRecipe make_recipe(const RuleSettings& settings, Medium medium, const Json& tokens, bool is_named) {
  MediaRecipe recipe;
  const auto text_of = [&](std::string_view key, const std::string& fallback) {
    return with_tokens(settings.own(key).string_or(fallback), tokens);
  };
  recipe.token = text_of("token", tokens[token_key(medium)].string_or(""));
  recipe.placeholder = text_of("placeholder", recipe.token);
  recipe.replaces = text_of("replaces", "");
  recipe.has_markers = settings.own("markers").bool_or(false);
  recipe.reads_header = settings.own("rule") != Json("none");
  recipe.unsupported = unmet_requirement(settings);
  if (settings.own("rule") == Json(kProcessorFamily) || !recipe.unsupported.empty()) return recipe;
  recipe.rule = make_media_rule(settings);
  recipe.wording = Wording(settings.own("wording"), tokens);
  if (medium == Medium::video) recipe.sample = make_frame_sampler(settings);
  if (medium == Medium::image && is_named)
    recipe.shrink_to_pixels = settings.optional({"shrink_to_pixels"}).value_or(0);
  return recipe;
}

std::vector<TokenId> prefix_of(const Tokenizer& tokenizer, const Json& family) {
  const TokenizerEngine& engine = tokenizer.engine();
  if (family["bos"] == Json("never")) return {};
  const std::optional<TokenId> bos = role_id(engine, "bos_token");
  if (family["bos"] == Json("always") && bos) return {*bos};
  return {engine.prefix_ids().begin(), engine.prefix_ids().end()};
}

void check_all_known(const UserSettings& given, const std::set<std::string>& known) {
  for (const auto& [name, text] : given) {
    if (known.contains(name)) continue;
    const std::vector<std::string> names(known.begin(), known.end());
    throw std::invalid_argument(
        "there is no media setting " + quote(name) + " for this model and template" +
        (names.empty() ? "" : "; there are " + quote_list(names)) +
        "\n  For any other, save the processor with it to a folder, and name that as the tokenizer.");
  }
}

}  // namespace

Processor::Processor(const Tokenizer& tokenizer, const std::string& family, const MediaStyle* style,
                     const UserSettings& given) try {
  const bool is_named = style != nullptr;
  const bool is_other_class = !is_named && !family.empty() && find_media_family(family).is_null();
  const Json& row = find_media_family(is_other_class ? kProcessorFamily : family);
  const Json whole = read_model_file(tokenizer, "processor_config.json");
  Json tokens = tokens_of(tokenizer, row, whole, is_named);
  if (!is_named && !row.is_null()) prefix = prefix_of(tokenizer, row);
  std::set<std::string> known;
  for (const Medium medium : kAllMedia) {
    const std::string_view name = kMediumNames[index_of(medium)];
    const auto renamed = is_named ? given.end() : given.find(token_key(medium));
    if (!is_named) known.insert(token_key(medium));
    const Json& own = row[name];
    if (row.is_null()) placeholders[index_of(medium)] = tokens[token_key(medium)].string_or("");
    if (renamed != given.end()) {
      placeholders[index_of(medium)] = renamed->second;
      tokens.set(placeholder_key(own, medium), renamed->second);
    }
    if (own.is_null() && !(is_named && style->rules.contains(name))) continue;

    std::set<std::string> asked;
    RuleSettings settings(asked);
    Json files = part_config(tokenizer, whole, medium);
    settings.add(own);
    if (files.as_object().empty()) settings.add(own["released"]);
    files.set("processor", whole);
    if (is_named) files.set("model", read_model_file(tokenizer, kModelConfig));
    settings.add(std::move(files), true);
    settings.add(own["forced"]);
    if (is_named) settings.add(own["swift"]);
    if (is_named) settings.add(style->rules[name]);
    settings.add(user_layer(given, medium));
    for (std::size_t company = 0; company < std::size(kCompanyKeys); ++company) {
      RuleSettings varied = settings;
      varied.add(settings.own(kCompanyKeys[company]));
      read_ids(varied, tokenizer,
               recipes_[index_of(medium)][company].emplace(make_recipe(varied, medium, tokens, is_named)));
    }
    placeholders[index_of(medium)] = recipe(medium)->placeholder;
    for (const SettingName& setting : kSettingNames) {
      // transformers' processor is told all but ms-swift's own, and refuses what it lacks.
      const bool is_passed_on = !recipe(medium)->rule && setting.name != "shrink_to_pixels";
      if (setting.medium == medium && (is_passed_on || asked.contains(std::string(setting.key))))
        known.emplace(setting.name);
    }
  }
  check_all_known(given, known);
} catch (const JsonError& error) {
  throw TokenizerError("cannot read the processor's settings in " + printable(tokenizer.name()) + ": " +
                       error.what());
}

const MediaRecipe* Processor::recipe(Medium medium, Company company) const {
  const std::optional<MediaRecipe>& found = recipes_[index_of(medium)][static_cast<std::size_t>(company)];
  return found ? &*found : nullptr;
}

bool Processor::takes_any() const {
  return std::ranges::any_of(kAllMedia, [this](Medium medium) { return recipe(medium) != nullptr; });
}

bool Processor::asks_transformers() const {
  return std::ranges::any_of(
      kAllMedia, [this](Medium medium) { return recipe(medium) != nullptr && !recipe(medium)->rule; });
}

}  // namespace tokenmill::chat
