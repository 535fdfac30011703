#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "encoders/chat/named/definition.h"

namespace tokenmill::chat::named {

// The wording is that of Qwen2.5's and of Llama 3.1's chat template.
inline constexpr std::string_view kHermesToolsStart =
    "\n\n# Tools\n\nYou may call one or more functions to assist with the user query.\n\nYou are "
    "provided with function signatures within <tools></tools> XML tags:\n<tools>\n";
inline constexpr std::string_view kHermesToolsEnd =
    "\n</tools>\n\nFor each function call, return a json object with function name and arguments "
    "within <tool_call></tool_call> XML tags:\n<tool_call>\n{\"name\": <function-name>, "
    "\"arguments\": <args-json-object>}\n</tool_call>";
inline constexpr std::string_view kLlama3ToolsStart =
    "Given the following functions, please respond with a JSON for a function call with its proper "
    "arguments that best answers the given prompt.\n\nRespond in the format {\"name\": function "
    "name, \"parameters\": dictionary of argument name and its value}. Do not use variables.\n\n";

struct ToolCall {
  Data name;
  Data arguments;
};

/// How a family of models is told of tools, calls them and gets their results. ms-swift calls this an agent
/// template. A definition has steps for any that is not built in. Every method throws BadRecord.
class ToolStyle {
 public:
  /// Throws BadRecord for any other name.
  static const ToolStyle& built_in(const std::string& name);

  virtual ~ToolStyle() = default;

  /// `system` is absent if there is none.
  virtual void offer(Arena& arena, std::span<const Data> tools, Data& system, Data& first_query) const = 0;
  virtual Data write_calls(Arena& arena, std::span<const ToolCall> calls) const = 0;

  /// The texts between an answer and the next; or, with `as_query`, one text that is to be prompted with.
  struct Results {
    std::vector<Data> texts;
    bool as_query = false;
  };
  virtual Results write_results(Arena& arena, std::span<const Data> results) const = 0;
};

/// ReAct's keywords in an answer override the style: the results then go on within the same turn. Returns
/// them, and completes the answer; returns nothing for any other answer.
std::vector<Data> write_observations(Arena& arena, std::span<const std::string> keywords,
                                     std::span<const Data> results, Data& answer);

}  // namespace tokenmill::chat::named
