#pragma once

#include "encoders/chat/named/settings.h"
#include "encoders/chat/named/tool_styles.h"

namespace tokenmill::chat::named {

/// Writes one row's calls and results, in a built-in style or by the definition's steps. Every method throws
/// BadRecord.
class ToolWriter {
 public:
  ToolWriter(const Settings& settings, const StepScope& scope)
      : settings_(settings), it_(settings.definition), scope_(scope) {}

  bool is_built_in() const { return !it_.steps.tools_system; }
  const ToolStyle& built_in() const;

  /// `before` is the answer's text so far, or None.
  Data write_calls(std::span<const ToolCall> calls, const Data& before) const;
  /// `calls` are those that the results answer.
  ToolStyle::Results write_results(std::span<const Data> results, std::span<const ToolCall> calls) const;
  /// As the free function, with the definition's keywords.
  std::vector<Data> write_observations(std::span<const Data> results, Data& answer) const;

 private:
  Data listed(std::span<const ToolCall> calls) const;

  const Settings& settings_;
  const Definition& it_;
  const StepScope& scope_;
};

}  // namespace tokenmill::chat::named
