#include "encoders/chat/named/tool_styles.h"

#include "base/printable.h"
#include "jinja/printing.h"
#include "jinja/strings.h"
#include "records/record.h"

namespace tokenmill::chat::named {
namespace {

using jinja::string;

/// Each item between `before` and `after`, with `separator` between those.
template <typename Item, typename Write>
Data joined(Arena& arena, std::span<const Item> items, std::string_view before, std::string_view after,
            std::string_view separator, Write write) {
  jinja::MarkedText all;
  for (const Item& item : items) {
    if (&item != items.data()) all.text += separator;
    all.text += before;
    all.append(as_data(arena, write(item)));
    all.text += after;
  }
  return all.store(arena);
}

Data concatenated(Arena& arena, std::initializer_list<Data> texts) {
  jinja::MarkedText all;
  for (const Data& text : texts) all.append(text);
  return all.store(arena);
}

Data call_as_json(Arena& arena, const ToolCall& call, std::string_view arguments_key) {
  return jinja::to_json(arena, jinja::dict(arena, {{"name", call.name}, {arguments_key, call.arguments}}));
}

class HermesStyle final : public ToolStyle {
  void offer(Arena& arena, std::span<const Data> tools, Data& system, Data& /*first_query*/) const override {
    system = concatenated(arena, {system.is_given() ? system : string(""), string(kHermesToolsStart),
                                  joined(arena, tools, "", "", "\n",
                                         [&](const Data& tool) { return jinja::to_json(arena, tool); }),
                                  string(kHermesToolsEnd)});
  }

  Data write_calls(Arena& arena, std::span<const ToolCall> calls) const override {
    return joined(arena, calls, "<tool_call>\n", "\n</tool_call>", "\n",
                  [&](const ToolCall& call) { return call_as_json(arena, call, "arguments"); });
  }

  Results write_results(Arena& arena, std::span<const Data> results) const override {
    return {{joined(arena, results, "<tool_response>\n", "\n</tool_response>", "\n", std::identity())}, true};
  }
};

class Llama3Style final : public ToolStyle {
  void offer(Arena& arena, std::span<const Data> tools, Data& /*system*/, Data& first_query) const override {
    const jinja::JsonStyle spread{.indent = "    ", .item_separator = ","};
    first_query =
        concatenated(arena, {string(kLlama3ToolsStart),
                             joined(arena, tools, "", "\n\n", "",
                                    [&](const Data& tool) { return jinja::to_json(arena, tool, spread); }),
                             first_query});
  }

  Data write_calls(Arena& arena, std::span<const ToolCall> calls) const override {
    return joined(arena, calls, "", "", "\n",
                  [&](const ToolCall& call) { return call_as_json(arena, call, "parameters"); });
  }

  Results write_results(Arena& arena, std::span<const Data> results) const override {
    std::vector<Data> texts{string("<|eot_id|>")};
    for (const Data& result : results) {
      texts.push_back(concatenated(
          arena, {string("<|start_header_id|>tool<|end_header_id|>\n\n"), result, string("<|eot_id|>")}));
    }
    texts.push_back(string("<|start_header_id|>assistant<|end_header_id|>\n\n"));
    return {texts};
  }
};

}  // namespace

const ToolStyle& ToolStyle::built_in(const std::string& name) {
  static const HermesStyle hermes;
  static const Llama3Style llama3;
  if (name == "hermes") return hermes;
  if (name == "llama3") return llama3;
  throw BadRecord("tools_unsupported",
                  "the conversation has tools, " +
                      (name.empty() ? "and the chat template has no style for them"
                                    : "which tokenmill cannot write in the style " + quote(name)),
                  "Use the model's own template, or name a style, as with "
                  "‹--template-variable agent_template=hermes›");
}

std::vector<Data> write_observations(Arena& arena, std::span<const std::string> keywords,
                                     std::span<const Data> results, Data& answer) {
  const std::string_view text = answer.text();
  if (keywords.empty() || text.find(keywords[0]) == text.npos || text.find(keywords[1]) == text.npos)
    return {};
  const std::string_view observation = keywords[2];
  if (!text.ends_with(observation))
    answer = concatenated(arena, {answer, string(text.ends_with('\n') ? "" : "\n"), string(observation)});
  std::vector<Data> texts;
  for (const Data& result : results) {
    if (!texts.empty()) texts.push_back(string(observation));
    texts.push_back(result);
    if (!result.text().ends_with('\n')) texts.push_back(string("\n"));
  }
  return texts;
}

}  // namespace tokenmill::chat::named
