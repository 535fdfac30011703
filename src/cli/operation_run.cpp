#include "cli/operation_run.h"

#include <chrono>

#include "base/require.h"
#include "base/text.h"
#include "cli/summary.h"
#include "cli/terminal.h"
#include "pipeline/memory_plan.h"

namespace tokenmill::cli {

void OperationRun::add_to(std::vector<Flag>& flags) {
  flags.push_back(threads_flag(threads_));
  flags.push_back({"--memory", "SIZE", "a bound for the whole process, such as 2G",
                   [this](const std::string& value) { memory_ = parse_bytes(value); }});
  flags.push_back(json_flag(json_));
}

int OperationRun::run(const std::string& output,
                      FunctionRef<Published(const RewriteOptions&)> publish) const {
  require(!output.empty(), "--output is empty");
  const auto start = std::chrono::steady_clock::now();
  Published result;
  with_options(output, [&](const RewriteOptions& writing) { result = publish(writing); });
  return report(result.reused ? "reused" : "wrote", result, start);
}

void OperationRun::with_options(const std::string& output,
                                FunctionRef<void(const RewriteOptions&)> work) const {
  defer_interrupts();
  try {
    ProgressBar bar;
    RewriteOptions writing = rewrite_options(bar);
    writing.threads = threads_;
    if (memory_) writing.memory = memory_left(*memory_);
    work(writing);
  } catch (...) {
    if (!output.empty()) say_if_work_is_kept(output);
    throw;
  }
}

int OperationRun::report(std::string_view verb, const Published& result,
                         std::chrono::steady_clock::time_point start) const {
  for (const auto& [location, manifest] : result.datasets) say_summary(verb, location, manifest, start);
  if (json_) print(summary_json(result).dump(2) + "\n");
  return 0;
}

}  // namespace tokenmill::cli
