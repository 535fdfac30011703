#pragma once

#include <functional>

#include "base/function_ref.h"
#include "base/json.h"
#include "encoders/prompt/example.h"
#include "encoders/prompt/tasks.h"
#include "encoders/row_options.h"

namespace tokenmill {

/// Fills in a task's derived variables, and calls `add_row` once for each row that the record makes.
using TaskRule = std::function<void(Example& example, FunctionRef<void()> add_row)>;

struct RuleSetting {
  /// With the task's defaults filled in.
  const PromptOptions& options;
  bool has_slots;
  /// The rule registers what it reads and derives.
  Variables& variables;
};

TaskRule make_task_rule(const Task& task, const RuleSetting& setting);

// These unfold nested records, and are defined in the files named for them.
TaskRule multirc_rule(const RuleSetting& setting);
TaskRule record_rule(const RuleSetting& setting);

/// Calls `read` with a variable's list or object. A JsonError from either becomes a BadRecord.
void read_nested(const Example& example, std::size_t variable, FunctionRef<void(const Json&)> read);

}  // namespace tokenmill
