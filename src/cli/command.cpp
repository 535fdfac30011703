#include "cli/command.h"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <utility>

#include "options/option.h"

namespace tokenmill::cli {
namespace {

std::string label_of(const Flag& flag) {
  if (!flag.names.starts_with('-')) return flag.value;
  const std::string names = flag.names.starts_with("--")
                                ? "    " + flag.names
                                : flag.names.substr(0, 3) + " " + flag.names.substr(3);
  return flag.value.empty() ? names : names + " " + flag.value;
}

/// Puts the words after `line`. Further lines start with `indent` spaces.
std::string wrapped(std::string line, const std::vector<std::string>& words, std::size_t indent) {
  constexpr std::size_t kColumns = 110;
  std::string text;
  for (const std::string& word : words) {
    if (line.size() + word.size() >= kColumns)
      text += std::exchange(line, std::string(indent - 1, ' ')) + "\n";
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
    text += wrapped(fmt::format("  {:{}} ", label.size() > width ? "" : label, width),
                    split_at(flag.help, ' '), width + 4);
  }
  if (!unexplained.empty()) text += "\n" + wrapped("Megatron's other flags are known too:", unexplained, 2);
  return help.notes.empty() ? text : fmt::format("{}\n{}", text, help.notes);
}

Flag inputs_flag(std::vector<std::string>& inputs) {
  return {"input", "INPUT", "files, folders, globs, datasets, URLs, or - for standard input", collect(inputs),
          Flag::required | Flag::list};
}

Flag dataset_flag(Setter set) {
  return {"dataset", "DATASET",
          "a dataset's folder or URL, a folder of splits, or the prefix of a Megatron .bin/.idx pair",
          std::move(set), Flag::required};
}

Flag threads_flag(unsigned& threads) {
  return {"--threads", "N", std::string(find_option("threads").help), [&threads](const std::string& value) {
            threads = static_cast<unsigned>(parse_count(value, 0, 1024));
          }};
}

Flag json_flag(bool& json) {
  return {"--json", "", "print the result as JSON on standard output", turn(json, true)};
}

void TokenizerFlags::add_to(std::vector<Flag>& flags, const std::string& help, unsigned rules) {
  const auto first_named = std::ranges::find_if(flags, [](const Flag& flag) { return flag.names[0] == '-'; });
  flags.insert(first_named, {"-t,--tokenizer", "NAME", help, collect(names_), rules});
  flags.push_back({"--revision", "REV",
                   "the branch, tag or commit of a tokenizer on the hub [default: the main branch]",
                   store(options_.revision)});
  flags.push_back({"--pattern", "NAME",
                   "for a tiktoken file that is not a known one: the name of its split pattern, or a regex",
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
