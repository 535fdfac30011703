#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "cli/command.h"
#include "pipeline/publish.h"
#include "store/rewrite/rewrite.h"

namespace tokenmill::cli {

/// The flags, progress and summary that the commands of all operations share.
class OperationRun {
 public:
  void add_to(std::vector<Flag>& flags);
  /// Calls `work` with options that show progress and heed Ctrl-C. `output` may be empty.
  void with_options(const std::string& output, FunctionRef<void(const RewriteOptions&)> work) const;
  /// The same for work that needs an output.
  Published publish(const std::string& output, FunctionRef<Published(const RewriteOptions&)> work) const;
  /// Says what this operation kept and dropped. The counts of the build are those of other rows by now.
  void say_steps(const Published& result) const;
  /// Prints any JSON, and returns the exit code.
  int finish(const Published& result) const;

  bool wants_json() const noexcept { return json_; }
  std::chrono::steady_clock::time_point start() const noexcept { return start_; }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  unsigned threads_ = 0;
  std::optional<std::uint64_t> memory_;
  bool json_ = false;
};

}  // namespace tokenmill::cli
