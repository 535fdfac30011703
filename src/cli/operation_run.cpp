#include "cli/operation_run.h"

#include <algorithm>

#include "base/printable.h"
#include "base/require.h"
#include "base/text.h"
#include "cli/step_summary.h"
#include "cli/summary.h"
#include "cli/terminal.h"
#include "options/option.h"
#include "pipeline/memory_plan.h"
#include "store/remote/url.h"

namespace tokenmill::cli {

void OperationRun::add_to(std::vector<Flag>& flags) {
  flags.push_back(threads_flag(threads_));
  flags.push_back({"--memory", "SIZE", std::string(find_option("memory").help),
                   [this](const std::string& value) { memory_ = parse_bytes(value); }});
  flags.push_back(json_flag(json_));
}

void OperationRun::with_options(const std::string& output,
                                FunctionRef<void(const RewriteOptions&)> work) const {
  defer_interrupts();
  std::uint64_t resumed_rows = 0;
  try {
    ProgressBar bar;
    RewriteOptions writing{[&](const RewriteProgress& done) {
      check_interrupt();
      if (done.total_rows == 0) return;
      resumed_rows = std::max(resumed_rows, done.resumed_rows);
      bar.show({done.bytes, done.total_bytes, done.resumed_bytes, done.rows, done.tokens});
    }};
    writing.threads = threads_;
    if (memory_) writing.memory = memory_left(*memory_);
    work(writing);
  } catch (...) {
    if (!output.empty()) say_if_work_is_kept(output);
    throw;
  }
  if (resumed_rows != 0) say("resumed", "after " + count_of(resumed_rows, "row"));
}

Published OperationRun::publish(const std::string& output,
                                FunctionRef<Published(const RewriteOptions&)> work) const {
  require(!output.empty(), "--output is empty");
  Published result;
  with_options(output, [&](const RewriteOptions& writing) { result = work(writing); });
  return result;
}

void OperationRun::say_steps(const Published& result) const {
  for (const auto& [location, manifest] : result.datasets) {
    say_written(result.reused ? "reused" : "wrote", location, manifest, start_);
    // A validation share is a step after the operation's own, and leaves the dropped rows with train.
    const bool is_side = manifest.history.back()["operation"] == Json("split");
    if (!is_side || location == result.datasets[0].first) {
      const Json& step = manifest.history.at(manifest.history.size() - (is_side ? 2 : 1));
      say_step(step, false);
      if (step["dropped"] != Json::object())
        say("listed", "in " + printable(location_in(shown_location(location), kDroppedFile)));
    }
    if (is_side) say_size(manifest);
  }
}

int OperationRun::finish(const Published& result) const {
  if (json_) print(summary_json(result).dump(2) + "\n");
  return 0;
}

}  // namespace tokenmill::cli
