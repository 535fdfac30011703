// The only file that includes CLI11, which is slow to compile.

#include <CLI/CLI.hpp>

#include "base/near_names.h"
#include "base/printable.h"
#include "cli/command.h"

namespace tokenmill::cli {
namespace {

CLI::Option* declare(CLI::App& app, const Flag& flag) {
  const bool positional = !flag.names.starts_with('-');
  if (!positional && flag.value.empty()) return app.add_flag(flag.names)->disable_flag_override();
  CLI::Option* option = app.add_option(positional ? flag.value : flag.names);
  if ((flag.rules & Flag::list) != 0)
    return option->expected(1, CLI::detail::expected_max_vector_size)->allow_extra_args()->take_all();
  return positional ? option : (flag.rules & Flag::repeated) != 0 ? option->take_all() : option->take_last();
}

[[noreturn]] void refuse_extra(const CLI::App& app, const std::string& argument) {
  if (!argument.starts_with('-')) throw std::invalid_argument("unexpected argument " + quote(argument));
  std::vector<std::string> names;
  for (const CLI::Option* option : app.get_options()) names.push_back(option->get_name());
  throw std::invalid_argument("unknown flag " + quote(argument) +
                              suggest(argument.substr(0, argument.find('=')), names));
}

}  // namespace

bool parse_flags(std::span<const Flag> flags, std::span<const std::string> arguments,
                 std::vector<std::string>* ignored) {
  CLI::App app;
  app.allow_extras();
  std::vector<const CLI::Option*> options;
  for (const Flag& flag : flags) options.push_back(declare(app, flag));
  try {
    app.parse(std::vector<std::string>(arguments.rbegin(), arguments.rend()));
  } catch (const CLI::CallForHelp&) {
    for (std::size_t i = 0; i < flags.size(); ++i) {
      if ((flags[i].rules & Flag::shapes_help) != 0 && !options[i]->empty())
        flags[i].set(options[i]->results().back());
    }
    return false;
  } catch (const CLI::ParseError& error) {
    throw std::invalid_argument(printable(error.what()));
  }
  for (const std::string& argument : app.remaining()) {
    if (argument == "--") continue;
    if (ignored == nullptr) refuse_extra(app, argument);
    if (argument.starts_with("--")) ignored->push_back(argument.substr(0, argument.find('=')));
  }
  for (std::size_t i = 0; i < flags.size(); ++i) {
    const std::string name = options[i]->get_name();
    if ((flags[i].rules & Flag::required) != 0 && options[i]->empty())
      throw std::invalid_argument(name + " is required");
    try {
      for (const std::string& value : options[i]->results()) flags[i].set(value);
    } catch (const std::invalid_argument& error) {
      throw std::invalid_argument(name + ": " + error.what());
    }
  }
  return true;
}

}  // namespace tokenmill::cli
