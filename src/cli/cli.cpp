#include "cli/cli.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>

#include "base/near_names.h"
#include "base/printable.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/terminal.h"
#include "options/references.h"
#include "store/remote/url.h"

namespace tokenmill::cli {
namespace {

constexpr int kBadData = 1;
constexpr int kBadUsage = 2;

std::string overview(const Commands& commands) {
  std::string text = fmt::format(
      "Turn text into token datasets, and back.\n  usage:    tokenmill COMMAND ...\n  example:  tokenmill "
      "build {}\n\n",
      commands.front()->help().example);
  for (const auto& command : commands)
    text += fmt::format("  {:21}{}\n", command->help().name, command->help().summary);
  return text +
         "\n`tokenmill COMMAND -h` lists a command's flags, and `tokenmill --version` prints the version.\n";
}

int dispatch(std::span<const std::string> arguments, const Plugins& plugins, std::string& help_command) {
  const Commands commands = all_commands();
  if (arguments.empty()) {
    std::fputs(overview(commands).c_str(), stderr);
    return kBadUsage;
  }
  std::vector<std::string> names;
  for (const auto& command : commands) {
    const std::string& name = names.emplace_back(command->help().name);
    const std::size_t words = std::min<std::size_t>(1 + std::ranges::count(name, ' '), arguments.size());
    if (fmt::format("{}", fmt::join(arguments.first(words), " ")) != name) continue;
    help_command = "tokenmill " + name;
    const std::vector<Flag> flags = command->flags();
    if (parse_flags(flags, arguments.subspan(words), command->ignored_flags())) return command->run(plugins);
    print(help_text(command->help(), command->flags()));
    return 0;
  }
  const bool asks_version = arguments[0] == "--version";
  if (!asks_version && arguments.back() != "-h" && arguments.back() != "--help") {
    const std::string group = arguments[0] + " ";
    std::vector<std::string> members;
    for (const std::string& name : names) {
      if (name.starts_with(group)) members.push_back(name.substr(group.size()));
    }
    if (!members.empty())
      throw std::invalid_argument(group + "takes one of the commands " + quote_list(members));
    throw std::invalid_argument("unknown command " + quote(arguments[0]) + suggest(arguments[0], names));
  }
  print(asks_version ? "tokenmill " TOKENMILL_VERSION "\n" : overview(commands));
  return 0;
}

/// The standard library's own text for these repeats itself and has brackets in it.
std::string describe(const std::filesystem::filesystem_error& error) {
  const std::string cause = error.code().message();
  return error.path1().empty() ? cause : printable(error.path1().string()) + ": " + cause;
}

/// Datasets are mapped, and the system reports a read from a part that is gone with SIGBUS.
void fail_for_lost_page(int /*signal*/) {
  constexpr std::string_view kMessage =
      "error: a dataset was replaced or cut short, or its disk failed, while it was being read\n"
      "  Run the command again once the file is complete.\n";
  [[maybe_unused]] const auto written = write(STDERR_FILENO, kMessage.data(), kMessage.size());
  _exit(kBadData);
}

}  // namespace

Commands all_commands() {
  Commands commands;
  for (const auto make :
       {build_command,   encode_command, decode_command,        calibrate_command,  train_tokenizer_command,
        inspect_command, count_command,  search_command,        snapshot_command,   diff_command,
        verify_command,  select_command, decontaminate_command, merge_command,      pair_command,
        export_command,  cache_command,  completion_command,    preprocess_command, detokenize_command}) {
    commands.push_back(make());
  }
  return commands;
}

int run(const std::vector<std::string>& arguments, const Plugins& plugins) {
  // A closed pipe ends the process quietly, and a file size limit is an error like a full disk.
  std::signal(SIGPIPE, SIG_DFL);
  std::signal(SIGXFSZ, SIG_IGN);
  std::signal(SIGBUS, fail_for_lost_page);
  handle_interrupts();
  std::string help_command = "tokenmill";
  const auto fail = [&](int code, const std::string& message) {
    std::fputs(("error: " + without_credentials(spelled_as_flags(message), arguments) + "\n").c_str(),
               stderr);
    return code;
  };
  try {
    return dispatch(arguments, plugins, help_command);
  } catch (const Interrupted& interrupted) {
    die_of(interrupted.signal);
  } catch (const std::invalid_argument& error) {
    return fail(kBadUsage, fmt::format("{}\n  See `{} -h`.", error.what(), help_command));
  } catch (const std::filesystem::filesystem_error& error) {
    return fail(kBadData, describe(error));
  } catch (const std::bad_alloc&) {
    return fail(kBadData, "out of memory");
  } catch (const std::exception& error) {
    return fail(kBadData, error.what());
  }
}

}  // namespace tokenmill::cli
