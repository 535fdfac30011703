#include "cli/command.h"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <utility>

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
    if (!flag.help.empty() && (flag.rules & Flag::hidden) == 0 && size <= kWidest)
      width = std::max(width, size);
  }
  std::vector<std::string> unexplained;
  for (const Flag& flag : flags) {
    if ((flag.rules & Flag::hidden) != 0) continue;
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

Flag threads_flag(unsigned& threads) {
  return {
      "--threads", "N", "[default: every core that the process may use]",
      [&threads](const std::string& value) { threads = static_cast<unsigned>(parse_count(value, 0, 1024)); }};
}

Flag json_flag(bool& json) {
  return {"--json", "", "print the result as JSON on standard output", turn(json, true)};
}

void TokenizerFlags::add_to(std::vector<Flag>& flags, const std::string& help, unsigned rules) {
  const auto first_named = std::ranges::find_if(flags, [](const Flag& flag) { return flag.names[0] == '-'; });
  flags.insert(first_named, {"-t,--tokenizer", "NAME", help, collect(names_), rules});
  flags.push_back({"--revision", "REV", "the hub model's branch, tag or commit", store(options_.revision)});
  flags.push_back({"--pattern", "NAME", "the split pattern of an unknown tiktoken file, or a regex",
                   store(options_.pattern)});
}

std::optional<Tokenizer> TokenizerFlags::load(const Plugins& plugins, bool use_fast) const {
  if (names_.empty()) return std::nullopt;
  return load_all(plugins, use_fast).back();
}

std::vector<Tokenizer> TokenizerFlags::load_all(const Plugins& plugins, bool use_fast) const {
  TokenizerOptions options = options_;
  options.download = plugins.download;
  options.use_fast &= use_fast;
  std::vector<Tokenizer> tokenizers;
  tokenizers.reserve(names_.size());
  for (const std::string& name : names_) tokenizers.push_back(Tokenizer::load(name, options));
  return tokenizers;
}

}  // namespace tokenmill::cli
