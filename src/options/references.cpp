#include "options/references.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "options/option.h"

namespace tokenmill {
namespace {

std::string spelled(std::string_view message, std::string (*spell)(std::string_view)) {
  constexpr std::string_view kOpen = "‹";
  constexpr std::string_view kClose = "›";
  std::string text;
  for (std::size_t start = 0; (start = message.find("‹--")) != message.npos;) {
    const std::size_t end = message.find(kClose, start);
    if (end == message.npos) break;
    text.append(message.substr(0, start)).append(spell(message.substr(0, end).substr(start + kOpen.size())));
    message.remove_prefix(end + kClose.size());
  }
  return text.append(message);
}

/// Null for a flag of another command than `build`.
const Option* option_with_flag(std::string_view flag) {
  for (const OptionGroup& group : option_groups()) {
    const auto found = std::ranges::find(group.options, flag, &Option::flag);
    if (found != group.options.end()) return &*found;
  }
  return nullptr;
}

std::string as_keyword(std::string_view reference) {
  const std::string_view flag = reference.substr(0, reference.find(' '));
  // Single quotes are for the shell.
  const std::string_view value = trim(reference.substr(flag.size()), " '");
  const bool is_negated = flag.starts_with("--no-");
  const Option* const option = option_with_flag(flag);
  std::string name(option != nullptr ? option->name : flag.substr(is_negated ? 5 : 2));
  std::ranges::replace(name, '-', '_');
  const OptionType type = option != nullptr ? option->field.type : OptionType::text;
  if (is_negated || type == OptionType::boolean) return name + (is_negated ? "=False" : "=True");
  if (value.empty()) return name + "=";
  if (type != OptionType::mapping && type != OptionType::json_mapping)
    return fmt::format(R"({}="{}")", name, value);
  const std::size_t equals = value.find('=');
  return fmt::format(R"({}={{"{}": "{}"}})", name, value.substr(0, equals), value.substr(equals + 1));
}

}  // namespace

std::string spelled_as_flags(std::string_view message) {
  return spelled(message, [](std::string_view reference) { return std::string(reference); });
}

std::string spelled_as_keywords(std::string_view message) { return spelled(message, as_keyword); }

}  // namespace tokenmill
