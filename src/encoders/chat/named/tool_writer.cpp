#include "encoders/chat/named/tool_writer.h"

#include <algorithm>

#include "records/record.h"

namespace tokenmill::chat::named {

const ToolStyle& ToolWriter::built_in() const {
  if (!settings_.swift.has_tools) {
    throw BadRecord(
        "tools_unsupported",
        "the conversation has tools, and no built-in style writes them as that ms-swift version did",
        "Install that version, so that its own is converted");
  }
  return ToolStyle::built_in(it_.agent_template);
}

Data ToolWriter::listed(std::span<const ToolCall> calls) const {
  Arena& arena = scope_.arena;
  std::vector<Data> all;
  for (const ToolCall& call : calls)
    all.push_back(jinja::dict(
        arena, {{"name", as_data(arena, call.name)}, {"arguments", as_data(arena, call.arguments)}}));
  return jinja::list(arena, all);
}

Data ToolWriter::write_calls(std::span<const ToolCall> calls, const Data& before) const {
  if (is_built_in()) return built_in().write_calls(scope_.arena, calls);
  if (!it_.steps.calls) {
    throw BadRecord("tools_unsupported",
                    "the conversation has tool calls, which the chat template cannot write",
                    "Write them out in the answer's text");
  }
  return it_.steps.calls.run(scope_, {{"calls", listed(calls)}, {"before", before}});
}

ToolStyle::Results ToolWriter::write_results(std::span<const Data> results,
                                             std::span<const ToolCall> calls) const {
  if (is_built_in()) return built_in().write_results(scope_.arena, results);
  if (it_.steps.results) {
    // Rules weigh each piece on its own. A noncharacter parts them.
    constexpr std::string_view kPieceEnd = "\uFDD3";
    if (std::ranges::any_of(results,
                            [&](const Data& one) { return one.text().find(kPieceEnd) != kPieceEnd.npos; }))
      throw BadRecord("tools_unsupported", "a tool's result holds the noncharacter U+FDD3");
    Arena& arena = scope_.arena;
    const Data text =
        it_.steps.results.run(scope_, {{"results", jinja::list(arena, results)}, {"calls", listed(calls)}});
    const std::span<const Data> pieces = jinja::split(arena, text, jinja::string(kPieceEnd), -1).list();
    return {{pieces.begin(), pieces.end()}};
  }
  if (results.size() > 1)
    throw BadRecord("tools_unsupported", "the chat template takes only one tool's result at a time");
  return {{results[0]}, true};
}

std::vector<Data> ToolWriter::write_observations(std::span<const Data> results, Data& answer) const {
  if (is_built_in() || it_.steps.results)
    return named::write_observations(scope_.arena, it_.react_keywords, results, answer);
  // ms-swift 3.0 joins such a result to the answer, and then fails on the next one.
  if (!it_.react_keywords.empty() && answer.text().ends_with(it_.react_keywords[2]))
    throw BadRecord("tools_unsupported", "the chat template takes no result after an answer that opens one");
  return {};
}

}  // namespace tokenmill::chat::named
