#include "cli/option_flags.h"

#include <tuple>

#include "base/printable.h"
#include "base/require.h"
#include "base/text.h"

namespace tokenmill::cli {

Json OptionFlags::value_after(const Option& option, const std::string& text) {
  Json all = given_[option.name];
  switch (option.field.type) {
    case OptionType::escaped_text:
      return resolve_escapes(text);
    case OptionType::choice:
      return option.choices()[parse_choice(text, option.choices())];
    case OptionType::count:
      return parse_count(text, option.details.min, option.details.max);
    case OptionType::size:
      return parse_bytes(text);
    case OptionType::fraction:
      return parse_fraction(text);
    case OptionType::comma_list:
      for (const std::string& item : split_at(text, ',')) all.push_back(trim(item));
      return all;
    case OptionType::texts:
      all.push_back(text);
      break;
    case OptionType::mapping:
    case OptionType::json_mapping: {
      const std::size_t equals = text.find('=');
      require(equals != 0 && equals != text.npos, quote(text) + " is not of the form NAME=VALUE");
      all.set(text.substr(0, equals), text.substr(equals + 1));
      break;
    }
    default:
      return text;
  }
  given_.set(option.name, all);
  return all;
}

std::vector<Flag> OptionFlags::flags_of(const Option& option) {
  const OptionType type = option.field.type;
  const auto turn_to = [&](bool value) -> Setter {
    return [this, &option, value](const std::string&) { option.set(options, value); };
  };
  const std::string negated = "--no-" + option.flag().substr(2);
  Flag flag{option.flag(), std::string(option.value_name), std::string(option.help),
            [this, &option](const std::string& text) { option.set(options, value_after(option, text)); }};
  if (type == OptionType::boolean) {
    const bool is_on = option.default_value() == Json(true);
    flag = {is_on ? negated : flag.names, "", flag.help, turn_to(!is_on)};
  }
  if (type == OptionType::tokenizer) flag.set = store(input_tokenizer_);
  if (type == OptionType::texts || type == OptionType::mapping || type == OptionType::json_mapping)
    flag.rules = Flag::repeated;
  if (option.help.empty()) return {};
  if (option.details.negated_help.empty()) return {flag};
  return {flag, {negated, "", std::string(option.details.negated_help), turn_to(false)}};
}

Flag OptionFlags::flag(std::string_view name, const char* help) {
  Flag first = flags_of(find_option(name)).at(0);
  first.help = help;
  return first;
}

void OptionFlags::add_groups(std::vector<Flag>& flags, bool (*is_wanted)(std::string_view),
                             const std::function<void()>& after_common) {
  for (const auto& [kind, rows] : option_groups()) {
    for (const Option& row : rows) {
      if (!is_wanted(row.name)) continue;
      for (Flag& flag : flags_of(row)) {
        if (row.name == "kind") flag.rules |= Flag::shapes_help;
        if (!kind.empty()) flag.help = std::string(kind) + ": " + flag.help;
        if (!kind.empty() && kind != options.kind) flag.rules |= Flag::hidden;
        flags.push_back(std::move(flag));
      }
    }
    if (kind.empty()) after_common();
  }
}

void OptionFlags::finish(const Plugins& plugins) {
  if (input_tokenizer_) {
    TokenizerOptions loading;
    loading.download = plugins.download;
    options.input_tokenizer = Tokenizer::load(*input_tokenizer_, loading);
  }
  options.jinja_fallback = plugins.jinja_fallback;
  options.template_converter = plugins.convert_template;
  options.media_reader = plugins.read_media;
  if (options.chat.media_hook.empty()) return;
  require(plugins.load_media_hook != nullptr, "--media-hook needs the command that pip installs");
  std::tie(options.media_hook, options.chat.media_hook) = plugins.load_media_hook(options.chat.media_hook);
}

}  // namespace tokenmill::cli
