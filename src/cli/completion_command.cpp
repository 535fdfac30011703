// The scripts hold the names of commands and flags, and the choices of a flag that has some. Other values are
// left to the shell, which offers files.

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "cli/command.h"
#include "cli/terminal.h"

namespace tokenmill::cli {
namespace {

/// For each flag that the help explains, each of its names.
template <typename Visit>
void for_each_flag_name(Command& command, const Visit& visit) {
  for (const Flag& flag : command.flags()) {
    if (flag.help.empty() || !flag.names.starts_with('-')) continue;
    for (const std::string& name : split_at(flag.names, ',')) visit(name, flag);
  }
}

/// With spaces between them. Empty for a value such as NAME|FILE, whose words stand for others.
std::string choices_of(const Flag& flag) {
  if (flag.value.find('|') == std::string::npos || flag.value.find("FILE") != std::string::npos) return "";
  std::string choices = flag.value;
  std::ranges::replace(choices, '|', ' ');
  return choices;
}

/// "megatron " and "preprocess"; or nothing and "build".
std::pair<std::string, std::string> group_and_word(std::string_view name) {
  const std::size_t start = name.find(' ') + 1;
  return {std::string(name.substr(0, start)), std::string(name.substr(start))};
}

/// The branches of a `case` on the words so far, in the syntax that bash and zsh share. They set `offers`.
std::string case_branches() {
  std::map<std::string, std::string> words_after;
  std::string branches;
  for (const auto& command : all_commands()) {
    const std::string_view name = command->help().name;
    const auto [group, word] = group_and_word(name);
    if (!group.empty() && !words_after.contains(group)) words_after[""] += group;
    words_after[group] += word + " ";
    std::string names = "--help";
    for_each_flag_name(*command, [&](const std::string& flag_name, const Flag& flag) {
      names += " " + flag_name;
      if (const std::string choices = choices_of(flag); !choices.empty())
        branches += fmt::format("    '{}'*' {} ') offers=({}) ;;\n", name, flag_name, choices);
    });
    branches += fmt::format("    '{} '*) [[ $word == -* ]] && offers=({}) ;;\n", name, names);
  }
  for (const auto& [before, words] : words_after)
    branches += fmt::format("    '{}') offers=({}) ;;\n", before, words);
  return branches;
}

std::string bash_script() {
  return R"(_tokenmill() {
  local word=${COMP_WORDS[COMP_CWORD]} before='' offers=() i
  for ((i = 1; i < COMP_CWORD; i++)); do before+="${COMP_WORDS[i]} "; done
  case $before in
)" + case_branches() +
         R"(  esac
  COMPREPLY=()
  for i in "${offers[@]}"; do [[ $i == "$word"* ]] && COMPREPLY+=("$i"); done
  return 0
}
complete -o default -F _tokenmill tokenmill
)";
}

/// It serves both under `eval` and as the file _tokenmill on the `fpath`, which zsh runs as the function.
std::string zsh_script() {
  return R"(#compdef tokenmill
_tokenmill() {
  local word=$PREFIX before='' i
  local -a offers
  for ((i = 2; i < CURRENT; i++)); do before+="${words[i]} "; done
  case $before in
)" + case_branches() +
         R"(  esac
  if (( $#offers )); then compadd -a offers; else _files; fi
}
if [[ ${funcstack[1]-} == _tokenmill ]]; then
  _tokenmill "$@"
else
  (( $+functions[compdef] )) || { autoload -Uz compinit && compinit; }
  compdef _tokenmill tokenmill
fi
)";
}

std::string fish_text(std::string_view text) {
  std::string quoted = "'";
  for (const char c : text) quoted.append(c == '\'' || c == '\\' ? "\\" : "") += c == '\n' ? ' ' : c;
  return quoted + "'";
}

std::string fish_script() {
  // fish's own tests for a command would also take a file that is called "build" for one.
  std::string script = R"(function __tokenmill_after --argument-names pattern
  set -l words (commandline -opc) ''
  set -l before (string join ' ' -- $words[2..-1])
  string match -q -- "$pattern" "$before"
end
)";
  for (const auto& command : all_commands()) {
    const std::string_view name = command->help().name;
    const auto [group, word] = group_and_word(name);
    constexpr std::string_view kStart = "complete -c tokenmill -n '__tokenmill_after ";
    if (!group.empty()) script += fmt::format("{}\"\"' -f -a {}\n", kStart, group);
    script +=
        fmt::format("{}\"{}\"' -f -a {} -d {}\n", kStart, group, word, fish_text(command->help().summary));
    const std::string start = fmt::format("{}\"{} *\"'", kStart, name);
    script += start + " -l help\n";
    for_each_flag_name(*command, [&](const std::string& flag_name, const Flag& flag) {
      const bool is_long = flag_name.starts_with("--");
      const std::string choices = choices_of(flag);
      const std::string value = flag.value.empty() ? ""
                                : choices.empty()  ? " -r"
                                                   : " -x -a " + fish_text(choices);
      script += fmt::format("{} {} {}{} -d {}\n", start, is_long ? "-l" : "-s",
                            flag_name.substr(is_long ? 2 : 1), value, fish_text(flag.help));
    });
  }
  return script;
}

class CompletionCommand final : public Command {
  Help help() const override {
    return {"completion", "Print a script that lets a shell complete commands and flags.", "bash|zsh|fish",
            "bash >> ~/.bash_completion"};
  }

  std::vector<Flag> flags() override {
    return {{"shell", "SHELL", "one of bash, zsh or fish",
             [this](const std::string& value) { shell_ = parse_choice(value, {"bash", "zsh", "fish"}); },
             Flag::required}};
  }

  int run(const Plugins& /*plugins*/) override {
    print(shell_ == 0 ? bash_script() : shell_ == 1 ? zsh_script() : fish_script());
    return 0;
  }

  std::size_t shell_ = 0;
};

}  // namespace

std::unique_ptr<Command> completion_command() { return std::make_unique<CompletionCommand>(); }

}  // namespace tokenmill::cli
