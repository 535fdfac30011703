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
  /// Returns the exit code.
  int run(const std::string& output, FunctionRef<Published(const RewriteOptions&)> publish) const;
  /// Calls `work` with options that show progress and heed Ctrl-C. `output` may be empty.
  void with_options(const std::string& output, FunctionRef<void(const RewriteOptions&)> work) const;
  bool wants_json() const noexcept { return json_; }
  /// The summary alone.
  int report(std::string_view verb, const Published& result,
             std::chrono::steady_clock::time_point start) const;

 private:
  unsigned threads_ = 0;
  std::optional<std::uint64_t> memory_;
  bool json_ = false;
};

}  // namespace tokenmill::cli
