#include "argument_names.h"

#include <algorithm>
#include <map>
#include <set>

namespace tokenmill::python {
namespace {

/// The word after a flag is its value, unless it is one of these.
const std::set<std::string_view> kProse{"and", "cannot", "does", "is", "names", "needs", "or", "to"};

const std::set<std::string_view> kSwitches{
    "first-entity", "force",           "keep-case",       "keep-empty",     "loss-scale",
    "pairs",        "parse-arguments", "replace-invalid", "row-per-answer", "split-special-tokens",
    "strict",       "replica",         "unpaired"};

const std::map<std::string_view, std::string_view> kOtherNames{
    {"as", "kind"}, {"media-setting", "media_settings"}, {"template-variable", "template_variables"}};

std::string in_quotes(std::string_view word) { return '"' + std::string(word) + '"'; }

/// `rest` follows the dashes. Takes the flag and its value off it.
std::string take_flag(std::string_view& rest) {
  const std::string_view flag = rest.substr(0, rest.find_first_not_of("abcdefghijklmnopqrstuvwxyz-"));
  rest.remove_prefix(flag.size());
  const bool is_negation = flag.starts_with("no-");
  std::string name(kOtherNames.contains(flag) ? kOtherNames.at(flag) : flag.substr(is_negation ? 3 : 0));
  std::ranges::replace(name, '-', '_');
  if (is_negation || kSwitches.contains(flag)) return name + (is_negation ? "=False" : "=True");

  std::string_view value = rest.starts_with(' ') ? rest.substr(1, rest.find_first_of(" \n", 1) - 1) : "";
  value = value.substr(0, value.find_last_not_of(",.;:)") + 1);
  if (value.empty() || kProse.contains(value)) return name + "=";
  rest.remove_prefix(1 + value.size());
  // Those quotes are for the shell.
  if (value.size() > 2 && value.front() == '\'' && value.back() == '\'')
    return name + "=" + in_quotes(value.substr(1, value.size() - 2));
  const std::size_t equals = value.find('=');
  if (equals == value.npos) return name + "=" + in_quotes(value);
  return name + "={" + in_quotes(value.substr(0, equals)) + ": " + in_quotes(value.substr(equals + 1)) + "}";
}

}  // namespace

std::string with_argument_names(std::string_view message) {
  std::string result;
  bool is_quoted = false;
  // A command in backticks is for the shell, whoever reads the message.
  bool is_command = false;
  while (!message.empty()) {
    const bool starts_word = result.empty() || result.back() == ' ' || result.back() == '(';
    if (!is_quoted && !is_command && starts_word && message >= "--a" && message < "--{") {
      message.remove_prefix(2);
      result += take_flag(message);
      continue;
    }
    is_quoted = is_quoted != (message[0] == '"');
    is_command = is_command != (!is_quoted && message[0] == '`');
    const std::string_view plain = message.substr(0, is_quoted && message[0] == '\\' ? 2 : 1);
    result += plain;
    message.remove_prefix(plain.size());
  }
  return result;
}

}  // namespace tokenmill::python
