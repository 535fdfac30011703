#include "tokenizer/loaders/class_choice.h"

#include <algorithm>

#include "base/printable.h"
#include "base/text.h"
#include "tokenizer/loaders/fast_classes.h"
#include "tokenizer/loaders/python_classes.h"
#include "tokenizer/loaders/recipes.h"

namespace tokenmill {
namespace {

/// A name, and the words that lead to it with a space on both sides of each.
struct Row {
  std::string_view name;
  std::string_view words;
};

#include "tokenizer/loaders/generated/classes.inc"

bool has_word(std::string_view words, const std::string& word) {
  return word.find(' ') == std::string::npos && words.find(" " + word + " ") != std::string_view::npos;
}

std::string look_up(std::span<const Row> table, const std::string& word) {
  const auto row = std::ranges::find_if(table, [&](const Row& each) { return has_word(each.words, word); });
  return std::string(row == table.end() ? "" : row->name);
}

std::string without_fast(std::string name) {
  if (name.ends_with("Fast")) name.resize(name.size() - 4);
  return name;
}

std::string text_or_empty(const Json& value) { return value.is_string() ? value.as_string() : ""; }

/// Only what matters here is kept, so that models of all sizes have the same tokenizer files.
Json read_model_config(ModelFiles& files) {
  const Json all = files.read_object(kModelConfig);
  Json kept;
  for (const char* key : {"model_type", "model_name", "tokenizer_class"}) {
    if (all[key].is_string()) kept.set(key, all[key]);
  }
  if (const Json& type = all["encoder"]["model_type"]; all["model_type"] == Json("encoder-decoder")) {
    kept.set("encoder", Json::object({{"model_type", type}}));
  }
  // MiniCPM-V 1 and 2 have no processor's file, and keep an image's numbers here.
  if (all["model_type"] == Json("minicpmv") && all.contains("vision_encoder")) {
    for (const char* key :
         {"vision_encoder", "query_num", "slice_mode", "max_slice_nums", "scale_resolution"}) {
      if (all.contains(key)) kept.set(key, all[key]);
    }
  }
  files.replace(kModelConfig, kept.is_null() ? "" : kept.dump(2) + "\n");
  return kept;
}

std::string declared_class(const Json& config, const Json& model) {
  const std::string name = text_or_empty(config["tokenizer_class"]);
  return name.empty() ? text_or_empty(model["tokenizer_class"]) : name;
}

std::string model_type_of(const Json& model) {
  return text_or_empty((model.contains("encoder") ? model["encoder"] : model)["model_type"]);
}

bool has_own_code(const Json& config) {
  return config["auto_map"].is_array() || !config["auto_map"]["AutoTokenizer"].is_null();
}

[[noreturn]] void refuse_code(const std::string& name, const ModelFiles& files) {
  refuse_class(quote(name) + ", which is code in the model's folder and is never run,", files);
}

/// The name of the class that is used, which may be unknown or one without a recipe.
std::string class_by_rules(ModelFiles& files, const Json& config) {
  const Json model = read_model_config(files);
  const std::string type = text_or_empty(model["model_type"]);
  std::string declared = without_fast(declared_class(config, model));
  std::string registered = look_up(kModelTypes, type);
  const bool is_distrusted =
      has_word(kDistrustedTypes, type) || has_word(kDistrustedTypes, text_or_empty(model["model_name"]));
  if (has_own_code(config)) {
    const bool is_known = !look_up(kClassNames, declared).empty();
    if (!is_known && (registered.empty() || !files.has(kTokenizerJson))) refuse_code(declared, files);
  } else if (declared == "LlamaTokenizer" && !is_distrusted && files.has(kTokenizerJson) &&
             files.read(kTokenizerJson).find("\"ByteLevel\"") != std::string_view::npos) {
    return kPlainClass;
  } else if (!declared.empty() && !registered.empty() && (is_distrusted || registered == kPlainClass)) {
    return registered;
  }
  if (!declared.empty()) return declared;
  registered = look_up(kModelTypes, model_type_of(model));
  return registered.empty() && !type.empty() ? kPlainClass : registered;
}

}  // namespace

std::string choose_class(ModelFiles& files, const Json& config) {
  const std::string name = class_by_rules(files, config);
  if (name.empty()) return {};
  std::string known = look_up(kClassNames, name);
  if (known.empty()) return kPlainClass;
  if (known == kPlainClass || is_python_class(known) || !find_recipe(known).is_null()) return known;
  refuse_class(known, files);
}

std::string choose_slow_class(ModelFiles& files, const Json& config) {
  const Json model = read_model_config(files);
  std::string name = declared_class(config, model);
  if (has_own_code(config) && look_up(kClassNames, without_fast(name)).empty()) refuse_code(name, files);
  if (name.empty()) name = look_up(kSlowModelTypes, model_type_of(model));
  if (name.empty() && !model.is_null())
    refuse_class("of the model type " + quote(model_type_of(model)) + " with use_fast=False", files);
  return name;
}

bool has_wrong_class(std::string_view hub_id) {
  const std::string id = ascii_lower(hub_id);
  return std::ranges::any_of(kDistrustedIds, [&](std::string_view pattern) {
    return pattern.ends_with('*') ? id.starts_with(pattern.substr(0, pattern.size() - 1)) : id == pattern;
  });
}

void refuse_class(const std::string& what, const ModelFiles& files) {
  throw TokenizerError("the tokenizer class " + what + " is not supported",
                       files.has(kTokenizerJson)
                           ? "Pass the model's tokenizer.json itself, for the ids that this file defines."
                           : "tokenmill refuses what it cannot reproduce exactly.");
}

}  // namespace tokenmill
