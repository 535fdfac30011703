// The scripts hold only the names of commands and flags, and fish's also their help. Values are left to the
// shell, which offers files.

#include <fmt/format.h>

#include <map>
#include <sstream>

#include "cli/command.h"
#include "cli/terminal.h"

namespace tokenmill::cli {
namespace {

/// For each flag that the help shows, each of its names.
template <typename Visit>
void for_each_flag_name(Command& command, const Visit& visit) {
  for (const Flag& flag : command.flags()) {
    std::istringstream names(flag.help.empty() ? "" : flag.names);
    for (std::string name; std::getline(names, name, ',') && name.starts_with('-');) visit(name, flag);
  }
}

/// "megatron" and "preprocess"; or nothing and "build".
std::pair<std::string, std::string> group_and_word(std::string_view name) {
  const std::size_t space = name.find(' ');
  if (space == name.npos) return {"", std::string(name)};
  return {std::string(name.substr(0, space)), std::string(name.substr(space + 1))};
}

std::string bash_script() {
  std::map<std::string, std::string> words_after;
  std::string cases;
  for (const auto& command : all_commands()) {
    const auto [group, word] = group_and_word(command->help().name);
    if (!group.empty() && !words_after.contains(group + " ")) words_after[""] += group + " ";
    words_after[group.empty() ? "" : group + " "] += word + " ";
    std::string names = "--help";
    for_each_flag_name(*command, [&](const std::string& name, const Flag&) { names += " " + name; });
    cases += fmt::format("    '{} '*) [[ $word == -* ]] && words='{}' ;;\n", command->help().name, names);
  }
  for (const auto& [before, words] : words_after)
    cases += fmt::format("    '{}') words='{}' ;;\n", before, words);
  return R"(_tokenmill() {
  local word=${COMP_WORDS[COMP_CWORD]} before='' words='' i
  for ((i = 1; i < COMP_CWORD; i++)); do before+="${COMP_WORDS[i]} "; done
  case $before in
)" + cases +
         R"(  esac
  COMPREPLY=()
  for i in $(echo "$words"); do [[ $i == "$word"* ]] && COMPREPLY+=("$i"); done
  return 0
}
complete -o default -F _tokenmill tokenmill
)";
}

std::string fish_text(std::string_view text) {
  std::string quoted = "'";
  for (const char c : text) quoted.append(c == '\'' || c == '\\' ? "\\" : "") += c == '\n' ? ' ' : c;
  return quoted + "'";
}

std::string fish_script() {
  std::string script;
  for (const auto& command : all_commands()) {
    const auto [group, word] = group_and_word(command->help().name);
    if (!group.empty())
      script += fmt::format("complete -c tokenmill -f -n __fish_use_subcommand -a {}\n", group);
    const std::string place = group.empty() ? "__fish_use_subcommand" : "__fish_prev_arg_in " + group;
    script += fmt::format("complete -c tokenmill -f -n '{}' -a {} -d {}\n", place, word,
                          fish_text(command->help().summary));
    for_each_flag_name(*command, [&, &word = word](const std::string& name, const Flag& flag) {
      const bool is_long = name.starts_with("--");
      script += fmt::format("complete -c tokenmill -n '__fish_seen_subcommand_from {}' {} {}{} -d {}\n", word,
                            is_long ? "-l" : "-s", name.substr(is_long ? 2 : 1),
                            flag.value.empty() ? "" : " -r", fish_text(flag.help));
    });
  }
  return script;
}

class CompletionCommand final : public Command {
  Help help() const override {
    return {"completion", "Print a script that lets a shell complete commands and flags.", "SHELL",
            "bash >> ~/.bash_completion"};
  }

  std::vector<Flag> flags() override {
    return {{"shell", "SHELL", "bash, zsh or fish",
             [this](const std::string& value) { shell_ = parse_choice(value, {"bash", "zsh", "fish"}); },
             Flag::required}};
  }

  int run(const Plugins& /*plugins*/) override {
    constexpr std::string_view kZshStart =
        "(( $+functions[compdef] )) || { autoload -Uz compinit && compinit; }\n"
        "autoload -Uz bashcompinit && bashcompinit\n";
    print(shell_ == 2 ? fish_script() : std::string(shell_ == 1 ? kZshStart : "") + bash_script());
    return 0;
  }

  std::size_t shell_ = 0;
};

}  // namespace

std::unique_ptr<Command> completion_command() { return std::make_unique<CompletionCommand>(); }

}  // namespace tokenmill::cli
