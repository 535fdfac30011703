#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/command.h"
#include "options/option.h"

namespace tokenmill::cli {

/// A build's options, as the flags of a command set them.
class OptionFlags {
 public:
  BuildOptions options;

  /// The option's flag, and its "no-" form if it has one. Their setters refer to this object.
  std::vector<Flag> flags_of(const Option& option);
  /// The first flag of the option of that name, with another help.
  Flag flag(std::string_view name, const char* help = "as for build");

  /// Adds the flags of all options whose names are wanted, and calls `after_common` before those of the
  /// kinds of data. The help shows only the kind that is named.
  void add_groups(std::vector<Flag>& flags, bool (*is_wanted)(std::string_view),
                  const std::function<void()>& after_common);

  /// Loads what the flags have named, and adds what Python supplies.
  void finish(const Plugins& plugins);

 private:
  /// The option's value after its flag has been given once more, with this text.
  Json value_after(const Option& option, const std::string& text);

  /// What the flags that may be repeated have given so far.
  Json given_;
  std::optional<std::string> input_tokenizer_;
};

}  // namespace tokenmill::cli
