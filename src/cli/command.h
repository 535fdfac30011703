#pragma once
// A command declares each of its flags once, here, for both the parser and the help.

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cli/cli.h"
#include "options/values.h"
#include "tokenmill/build.h"

namespace tokenmill::cli {

/// Takes a flag's value. Throws std::invalid_argument.
using Setter = std::function<void(const std::string&)>;

struct Flag {
  enum Rule : std::uint8_t {
    optional = 0,
    required = 1,
    repeated = 2,
    list = 4,
    hidden = 8,
    shapes_help = 16
  };

  /// "-t,--tokenizer", or a name without dashes for a positional argument.
  std::string names;
  /// What the help calls the value, or its choices, as in "fail|skip". Empty for a switch.
  std::string value;
  /// Empty for another tool's flag, which the help only names.
  std::string help;
  Setter set;
  /// `repeated` may be given many times; `list` takes several values at once. The help leaves out a
  /// `hidden` flag, and is made after those with `shapes_help` have been set.
  unsigned rules = optional;
};

class Command {
 public:
  struct Help {
    /// One word, or two.
    std::string_view name;
    std::string_view summary;
    std::string_view usage;
    std::string_view example;
    /// Whole lines, shown after the flags.
    std::string_view notes = {};
  };

  virtual ~Command() = default;
  virtual Help help() const = 0;
  /// The setters may refer to this object.
  virtual std::vector<Flag> flags() = 0;
  /// Where to list unknown flags, for a command that ignores them instead of refusing them.
  virtual std::vector<std::string>* ignored_flags() { return nullptr; }
  /// Returns the exit code.
  virtual int run(const Plugins& plugins) = 0;
};

// Each is defined in the file named for it, and listed in cli.cpp.
std::unique_ptr<Command> build_command();
std::unique_ptr<Command> encode_command();
std::unique_ptr<Command> decode_command();
std::unique_ptr<Command> inspect_command();
std::unique_ptr<Command> count_command();
std::unique_ptr<Command> search_command();
std::unique_ptr<Command> detokenize_command();
std::unique_ptr<Command> calibrate_command();
std::unique_ptr<Command> train_tokenizer_command();
std::unique_ptr<Command> snapshot_command();
std::unique_ptr<Command> diff_command();
std::unique_ptr<Command> verify_command();
std::unique_ptr<Command> select_command();
std::unique_ptr<Command> dedup_command();
std::unique_ptr<Command> merge_command();
std::unique_ptr<Command> decontaminate_command();
std::unique_ptr<Command> filter_command();
std::unique_ptr<Command> pair_command();
std::unique_ptr<Command> export_command();
std::unique_ptr<Command> cache_command();
std::unique_ptr<Command> completion_command();
std::unique_ptr<Command> preprocess_command();

using Commands = std::vector<std::unique_ptr<Command>>;
Commands all_commands();

/// Hands the arguments to the flags' setters. Returns false if they ask for help. Throws
/// std::invalid_argument.
bool parse_flags(std::span<const Flag> flags, std::span<const std::string> arguments,
                 std::vector<std::string>* ignored);

std::string help_text(const Command::Help& help, std::span<const Flag> flags);

template <typename T>
Setter store(T& target) {
  return [&target](const std::string& value) { target = value; };
}
template <typename T>
Setter collect(std::vector<T>& target) {
  return [&target](const std::string& value) { target.emplace_back(value); };
}
template <typename T>
Setter turn(T& target, bool value) {
  return [&target, value](const std::string&) { target = value; };
}

/// The flags that several commands have, so that each is named and explained alike.
Flag inputs_flag(std::vector<std::string>& inputs);
Flag dataset_flag(Setter set);
Flag threads_flag(unsigned& threads);
Flag json_flag(bool& json);
inline constexpr const char* kTokenizerHelp = "a model's id on the hub, a model folder or a tokenizer file";
inline constexpr const char* kOwnTokenizerHelp =
    "needed only for a Megatron pair [default: the tokenizer that the dataset carries]";
inline constexpr const char* kOutputHelp = "the folder or URL of the dataset to write";

/// The flags that say which tokenizer to load.
class TokenizerFlags {
 public:
  void add_to(std::vector<Flag>& flags, const std::string& help, unsigned rules);
  /// Nothing if none was named.
  std::optional<Tokenizer> load(const Plugins& plugins, bool use_fast = true) const;
  /// For a flag that may be repeated.
  std::vector<Tokenizer> load_all(const Plugins& plugins, bool use_fast = true) const;

 private:
  std::vector<std::string> names_;
  TokenizerOptions options_;
};

}  // namespace tokenmill::cli
