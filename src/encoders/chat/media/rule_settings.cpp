#include "encoders/chat/media/rule_settings.h"

#include <ranges>

namespace tokenmill::chat {
namespace {

const Json kNoSetting;

double positive_setting(const Json& value, std::string_view name) {
  if (!value.is_number() || !(value.as_number() > 0 && value.as_number() <= kMaxMediaSetting))
    throw JsonError(std::string(name) + " is missing or out of range");
  return value.as_number();
}

}  // namespace

const Json& RuleSettings::look_up(Names names, bool stops_at_null) const {
  asked_->emplace(*names.begin());
  for (const Layer& layer : std::views::reverse(layers_)) {
    bool is_there = false;
    for (const std::string_view name : names) {
      const std::size_t dot = name.find('.');
      const Json& holder = dot == name.npos ? layer.values : layer.values[name.substr(0, dot)];
      const std::string_view key = dot == name.npos ? name : name.substr(dot + 1);
      // A size is a number, or else an object with its sides.
      if (!holder[key].is_null() && !holder[key].is_object()) return holder[key];
      is_there |= holder.contains(key);
    }
    if (is_there && stops_at_null) break;
  }
  return kNoSetting;
}

const Json& RuleSettings::find(Names names) const { return look_up(names, true); }

const Json& RuleSettings::own(std::string_view name) const {
  for (const Layer& layer : std::views::reverse(layers_)) {
    if (!layer.is_from_files && layer.values.contains(name)) return layer.values[name];
  }
  return kNoSetting;
}

std::optional<double> RuleSettings::optional(Names names) const {
  const Json& value = find(names);
  return value.is_null() ? std::nullopt : std::optional(positive_setting(value, *names.begin()));
}

double RuleSettings::number(Names names) const {
  return positive_setting(look_up(names, false), *names.begin());
}

double RuleSettings::view_tokens() const {
  const Json& given = own("tokens");
  if (given.is_string()) return number({given.as_string()});
  if (!given.is_null()) return positive_setting(given, "tokens");
  return number(
      {"processor.image_seq_length", "processor.image_seq_len", "image_seq_length", "image_feature_size"});
}

}  // namespace tokenmill::chat
