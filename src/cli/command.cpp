#include "cli/command.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <iterator>
#include <utility>

#include "base/printable.h"
#include "base/text.h"

namespace tokenmill::cli {
namespace {

std::string label_of(const Flag& flag) {
  if (!flag.names.starts_with('-')) return flag.value;
  const std::string names = flag.names.starts_with("--")
                                ? "    " + flag.names
                                : flag.names.substr(0, 3) + " " + flag.names.substr(3);
  return flag.value.empty() ? names : names + " " + flag.value;
}

std::string wrapped(std::string line, const std::vector<std::string>& words) {
  constexpr std::size_t kColumns = 100;
  std::string text;
  for (const std::string& word : words) {
    if (line.size() + word.size() >= kColumns) text += std::exchange(line, " ") + "\n";
    line += " " + word;
  }
  return text + line + "\n";
}

}  // namespace

std::string help_text(const Command::Help& help, std::span<const Flag> flags) {
  std::string text = fmt::format("{}\n  usage:    tokenmill {} {}\n  example:  tokenmill {} {}\n\n",
                                 help.summary, help.name, help.usage, help.name, help.example);
  // A longer label gets a line of its own.
  constexpr std::size_t kWidest = 30;
  std::size_t width = 0;
  for (const Flag& flag : flags) {
    const std::size_t size = label_of(flag).size();
    if (!flag.help.empty() && size <= kWidest) width = std::max(width, size);
  }
  std::vector<std::string> unexplained;
  for (const Flag& flag : flags) {
    if (flag.help.empty()) {
      std::ranges::move(split_at(flag.names, ','), std::back_inserter(unexplained));
      continue;
    }
    const std::string label = label_of(flag);
    if (label.size() > width) text += fmt::format("  {}\n", label);
    text += fmt::format("  {:{}}  {}\n", label.size() > width ? "" : label, width, flag.help);
  }
  if (!unexplained.empty()) text += "\n" + wrapped("Megatron's other flags are known too:", unexplained);
  return help.notes.empty() ? text : fmt::format("{}\n{}", text, help.notes);
}

std::vector<std::string> split_at(std::string_view text, char separator) {
  std::vector<std::string> pieces;
  for (std::size_t at = 0; at <= text.size();) {
    const std::size_t end = std::min(text.find(separator, at), text.size());
    pieces.emplace_back(text.substr(at, end - at));
    at = end + 1;
  }
  return pieces;
}

std::uint64_t parse_count(std::string_view text, std::uint64_t least, std::uint64_t most) {
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc() || end != text.end() || number < least) {
    throw std::invalid_argument(fmt::format("{} is not a whole number from {} up", quote(text), least));
  }
  if (number > most) throw std::invalid_argument(fmt::format("{} is above the limit of {}", number, most));
  return number;
}

std::size_t parse_choice(std::string_view text, const std::vector<std::string>& choices) {
  const auto found = std::ranges::find(choices, text);
  if (found == choices.end())
    throw std::invalid_argument(quote(text) + " is not one of " + quote_list(choices));
  return static_cast<std::size_t>(found - choices.begin());
}

BadRecords parse_bad_records(std::string_view text) {
  return static_cast<BadRecords>(parse_choice(text, {"fail", "skip"}));
}

std::string resolve_escapes(std::string_view text) {
  constexpr std::string_view kLetters = "ntrf0\\";
  constexpr std::string_view kBytes("\n\t\r\f\0\\", kLetters.size());
  std::string out;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const std::size_t escape =
        text[i] == '\\' && i + 1 < text.size() ? kLetters.find(text[i + 1]) : text.npos;
    out += escape == text.npos ? text[i] : kBytes[escape];
    if (escape != text.npos) ++i;
  }
  return out;
}

Flag threads_flag(unsigned& threads) {
  return {
      "--threads", "N", "[default: every core that the process may use]",
      [&threads](const std::string& value) { threads = static_cast<unsigned>(parse_count(value, 0, 1024)); }};
}

Flag field_flag(const char* help, std::string& field, std::vector<std::string>& fallbacks) {
  const auto take = [&field, &fallbacks, is_first = std::make_shared<bool>(true)](const std::string& name) {
    (std::exchange(*is_first, false) ? field : fallbacks.emplace_back()) = name;
  };
  return {"--field", "NAME", help, take, Flag::repeated};
}

Flag json_flag(bool& json) {
  return {"--json", "", "print the result as JSON on standard output", turn(json, true)};
}

void TokenizerFlags::add_to(std::vector<Flag>& flags, const std::string& help, unsigned rules) {
  const auto first_named = std::ranges::find_if(flags, [](const Flag& flag) { return flag.names[0] == '-'; });
  flags.insert(first_named, {"-t,--tokenizer", "NAME", help, store(name_), rules});
  flags.push_back({"--revision", "REV", "the hub model's branch, tag or commit", store(options_.revision)});
  flags.push_back({"--pattern", "NAME", "the split pattern of an unknown tiktoken file, or a regex",
                   store(options_.pattern)});
}

std::optional<Tokenizer> TokenizerFlags::load(const Plugins& plugins, bool use_fast) const {
  if (!name_) return std::nullopt;
  TokenizerOptions options = options_;
  options.download = plugins.download;
  options.use_fast &= use_fast;
  return Tokenizer::load(*name_, options);
}

}  // namespace tokenmill::cli
