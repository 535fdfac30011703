#include "encoders/chat/media/families.h"

#include <algorithm>
#include <stdexcept>
#include <vector>

#include "base/printable.h"
#include "base/text.h"
#include "encoders/chat/conversation.h"
#include "encoders/chat/media/family_table.h"
#include "tokenizer/engine.h"
#include "tokenizer/loaders/model_files.h"

namespace tokenmill::chat {
namespace {

Json laid_over(Json base, const Json& more) {
  if (!base.is_object() || !more.is_object()) return more;
  // What a family requires is one statement, and is not added to.
  for (const auto& [key, value] : more.as_object())
    base.set(key, key == "requires" ? value : laid_over(base[key], value));
  return base;
}

const Json& all_media_families() {
  static const Json families = [] {
    const Json rows = Json::parse(kMediaFamilies);
    Json whole = Json::object();
    for (const auto& [name, row] : rows.as_object())
      whole.set(name, laid_over(whole[row["base"].string_or("")], row));
    return whole;
  }();
  return families;
}

/// Empty unless it is built in.
std::string family_of_class(const Json& name) {
  for (const auto& [family, row] : all_media_families().as_object()) {
    if (name.is_string() && row["processor"] == name) return family;
  }
  return {};
}

void check_fits_jinja(const std::string& named) {
  std::vector<std::string> names;
  for (const auto& [family, row] : all_media_families().as_object()) {
    if (row["processor"].is_string() || family == kProcessorFamily) names.push_back(family);
  }
  if (std::ranges::count(names, named) == 0)
    throw std::invalid_argument("unknown media family " + quote(named) + "; there are " + quote_list(names));
}

}  // namespace

MediaStyle read_media_style(const Json& given) {
  for (const auto& [key, value] : given.as_object()) {
    if (key != "family" && key != "rules" && std::ranges::count(kMediumNames, key) == 0)
      throw JsonError("there is no field " + quote(key));
  }
  MediaStyle style{given.at("family").as_string(), {}, given["rules"]};
  for (std::size_t i = 0; i < style.tags.size(); ++i) style.tags[i] = given[kMediumNames[i]].string_or("");
  if (style.rules.is_null()) return style;
  for (const auto& [medium, keys] : style.rules.as_object()) {
    if (std::ranges::count(kMediumNames, medium) == 0 || !keys.is_object())
      throw JsonError(R"("rules" must hold an object for "image", "video" or "audio")");
  }
  return style;
}

bool MediaStyle::has_negative_ids() const {
  const auto is_negative = [](const Json& id) { return id.is_integer() && id.as_integer() < 0; };
  const auto holds_one = [&](const Json& ids) {
    return ids.is_array() && std::ranges::any_of(ids.as_array(), is_negative);
  };
  return std::ranges::any_of(kMediumNames, [&](std::string_view medium) {
    const Json& keys = rules[medium];
    return is_negative(keys["id"]) || holds_one(keys["head_ids"]) || holds_one(keys["tail_ids"]);
  });
}

const Json& find_media_family(std::string_view name) { return all_media_families()[name]; }

std::string own_media_family(const Tokenizer& tokenizer, const std::string& named) {
  if (!named.empty()) check_fits_jinja(named);
  const Json whole = read_model_file(tokenizer, "processor_config.json");
  const Json part = read_model_file(tokenizer, "preprocessor_config.json");
  const bool has_files = !whole.as_object().empty() || !part.as_object().empty();
  // A tokenizer that was saved alone still names its processor, but has lost the limits.
  if (named == kProcessorFamily || (named.empty() && !has_files)) return named;
  for (const Json* config : {&whole, &part, &tokenizer.engine().source().config}) {
    const Json& name = (*config)["processor_class"];
    if (!name.is_string()) continue;
    const std::string family = family_of_class(name);
    // Mistral 3 has Pixtral's class, with other numbers.
    if (!named.empty() && (family.empty() || find_media_family(named)["processor"] == name)) return named;
    return family.empty() ? name.as_string() : family;
  }
  return named;
}

std::optional<std::string> processor_template(const Tokenizer& tokenizer) {
  const std::string family = own_media_family(tokenizer);
  if (family.empty()) return std::nullopt;
  for (const char* name : {"processor_config.json", "chat_template.json"}) {
    if (const Json source = read_model_file(tokenizer, name)["chat_template"]; source.is_string())
      return source.as_string();
  }
  // Some processors write the text around a prompt themselves.
  const Json& written = find_media_family(family)["template"];
  if (written.is_string() && tokenizer.engine().source().config["chat_template"].is_null())
    return written.as_string();
  return std::nullopt;
}

}  // namespace tokenmill::chat
