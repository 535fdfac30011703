#include "encoders/chat/layouts/tools.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/printable.h"
#include "base/text.h"
#include "encoders/chat/layouts/spellings.h"
#include "encoders/chat/layouts/values.h"
#include "jinja/literal.h"
#include "jinja/printing.h"
#include "records/record.h"

namespace tokenmill::chat {
namespace {

Data wrapped(Arena& arena, const Data& function) {
  return jinja::dict(arena, {{"type", jinja::string("function")}, {"function", function}});
}

/// Gemini writes JSON Schema's types in capitals, and its SDK writes each member that is not set as null.
Data as_json_schema(Arena& arena, const Data& schema, unsigned depth = 0) {
  if (depth > jinja::kMaxDepth || (!schema.is(Kind::dict) && !schema.is(Kind::list))) return schema;
  std::vector<Data> items;
  if (schema.is(Kind::list)) {
    for (const Data& item : schema.list()) items.push_back(as_json_schema(arena, item, depth + 1));
    return jinja::list(arena, items);
  }
  for (std::size_t i = 0; i < schema.size; ++i) {
    const Data& key = schema.key(i);
    Data value = schema.value(i);
    if (!is_set(value)) continue;
    if (key.is_text("type") && value.is(Kind::string)) {
      value = jinja::string(arena.copy(std::string_view(ascii_lower(value.text()))));
    } else if (!key.is_text("default") && !key.is_text("example") && !key.is_text("enum")) {
      value = as_json_schema(arena, value, depth + 1);
    }
    items.insert(items.end(), {key, value});
  }
  return jinja::dict(arena, items);
}

/// The schema keeps its place among the members.
Data with_parameters(Arena& arena, const Data& function) {
  const Data& schema = first_set(function, kSchemaKeys);
  const bool has_json_text = schema.is(Kind::string) || schema["properties"].is(Kind::string);
  if (!schema.is_given() || (&schema == &function["parameters"] && !has_json_text)) return function;
  std::vector<Data> members;
  for (std::size_t i = 0; i < function.size; ++i) {
    if (&function.value(i) == &schema) {
      Data read = parsed(arena, schema, "a tool's parameters");
      if (read["properties"].is(Kind::string))
        read = jinja::with_member(arena, read, "properties",
                                  parsed(arena, read["properties"], "a tool's properties"));
      members.insert(members.end(),
                     {jinja::string("parameters"), is_set(read) ? read : jinja::dict(arena, {})});
    } else if (!function.key(i).is_text("parameters")) {
      members.insert(members.end(), {function.key(i), function.value(i)});
    }
  }
  return jinja::dict(arena, members);
}

void add_tool(Arena& arena, const Data& tool, std::vector<Data>& tools) {
  if (const Data& declarations = first_set(tool, kDeclarationKeys); declarations.is_given()) {
    for (const Data& function : one_or_many(declarations)) {
      const Data plain = as_json_schema(arena, need(Kind::dict, "a tool", function));
      tools.push_back(wrapped(arena, with_parameters(arena, plain)));
    }
  } else if (tool["function"].is(Kind::dict)) {
    tools.push_back(jinja::with_member(arena, tool, "function", with_parameters(arena, tool["function"])));
  } else if (!is_set(tool["type"]) || tool["type"].is_text("function") || is_set(tool["input_schema"])) {
    tools.push_back(wrapped(arena, with_parameters(arena, without(arena, tool, {"type", "cache_control"}))));
  } else {
    tools.push_back(tool);
  }
}

std::string_view label_of(Arena& arena, const Data& value) {
  return !is_set(value) ? "" : jinja::to_string(arena, value).text();
}

/// The calls of the answers that stand right before a series of results.
class OpenCalls {
 public:
  void add(Arena& arena, const Message& answer) {
    if (!has_calls(answer)) return;
    for (const Data& call : answer.fields["tool_calls"].list()) {
      if (is_set(call["id"])) by_id_.emplace(label_of(arena, call["id"]), count_);
      by_name_.emplace(label_of(arena, function_of(call)["name"]), count_++);
    }
  }

  bool has_ids() const { return count_ != 0 && by_id_.size() == count_; }

  /// The position of the call that a result answers. Calls that look alike are answered in turn.
  std::optional<std::size_t> take(Arena& arena, const Message& result) {
    const bool goes_by_id = has_ids_ && is_set(result.fields["tool_call_id"]);
    auto& calls = goes_by_id ? by_id_ : by_name_;
    const auto [found, end] =
        calls.equal_range(label_of(arena, result.fields[goes_by_id ? "tool_call_id" : "name"]));
    if (found == end) return std::nullopt;
    const std::size_t position = found->second;
    if (std::next(found) != end) calls.erase(found);
    return position;
  }

  void close() { has_ids_ = has_ids(); }
  bool goes_by_ids() const { return has_ids_; }

 private:
  std::size_t count_ = 0;
  bool has_ids_ = false;
  std::multimap<std::string_view, std::size_t> by_id_;
  std::multimap<std::string_view, std::size_t> by_name_;
};

/// `known` has the ids of all calls so far. `first` is the first result's position in the conversation.
void order_series(std::span<Message> results, std::size_t first, OpenCalls& calls,
                  const std::set<std::string_view>& known, Arena& arena) {
  calls.close();
  std::vector<std::pair<std::size_t, Message>> placed;
  for (const Message& result : results) {
    if (const std::optional<std::size_t> position = calls.take(arena, result)) {
      placed.emplace_back(*position, result);
      continue;
    }
    const Data& id = result.fields["tool_call_id"];
    if (!calls.goes_by_ids() || !is_set(id) || known.contains(label_of(arena, id))) return;
    throw BadRecord("wrong_order",
                    fmt::format("message {} is the result of the call {}, and no call has that id",
                                first + placed.size() + 1, quote(label_of(arena, id))));
  }
  std::ranges::stable_sort(placed, {}, [](const auto& one) { return one.first; });
  for (std::size_t i = 0; i < placed.size(); ++i) {
    if (placed[i].first > (i == 0 ? 0 : placed[i - 1].first + 1)) {
      throw BadRecord(
          "wrong_order",
          fmt::format("a call before message {} has no result, so it would get that of a later call",
                      first + 1),
          "Add the result");
    }
    results[i] = placed[i].second;
  }
}

}  // namespace

Data read_tools(Arena& arena, const Data& given, bool is_replica) {
  const Data all = parsed(arena, given, "the tools");
  if (!is_set(all)) return jinja::none();
  std::vector<Data> tools;
  for (const Data& item : one_or_many(all)) {
    const Data tool = need(Kind::dict, "a tool", parsed(arena, item, "a tool"));
    if (!is_replica) {
      add_tool(arena, tool, tools);
    } else {
      tools.push_back(tool["type"].is_given() || tool["function"].is_given() ? tool : wrapped(arena, tool));
    }
  }
  return jinja::list(arena, tools);
}

Data read_arguments(Arena& arena, const Data& given, bool parses_text) {
  constexpr std::string_view kWhat = "a tool call's arguments";
  if (given.is(Kind::string) && !parses_text) {
    try {
      if (jinja::parse_literal(arena, given.text()).is(Kind::dict)) return given;
    } catch (const jinja::Failure&) {
      return read_arguments(arena, given, true);
    }
  }
  // A logger that dumps OpenAI's text as JSON encodes it twice.
  const Data arguments = parsed(arena, parsed(arena, given, kWhat), kWhat);
  return is_set(arguments) ? arguments : jinja::dict(arena, {});
}

Data checked_call(Arena& arena, const Data& call, bool parses_text) {
  if (need(Kind::dict, "a tool call", call)["type"].is_text("custom"))
    throw BadRecord("malformed_chat",
                    "a call of a custom tool has free text, and templates take only arguments");
  if (!call["function"].is(Kind::dict)) return call_from(arena, call, parses_text);
  Data function = call["function"];
  need(Kind::string, "a tool call's name", function["name"]);
  const Data& given =
      is_set(function["arguments"]) ? function["arguments"] : first_set(function, kArgumentKeys);
  const Data arguments = read_arguments(arena, given, parses_text);
  if (!is_set(function["arguments"])) function = without(arena, function, {"input", "parameters", "args"});
  const Data checked = jinja::with_member(arena, call, "function",
                                          jinja::with_member(arena, function, "arguments", arguments));
  return is_set(call["type"]) ? checked
                              : jinja::with_member(arena, checked, "type", jinja::string("function"));
}

Data call_from(Arena& arena, const Data& given, bool parses_text) {
  const Data& function = function_of(need(Kind::dict, "a tool call", given));
  const Data& name = need(Kind::string, "a tool call's name", function["name"]);
  const Data arguments = read_arguments(arena, first_set(function, kArgumentKeys), parses_text);
  const Data call = wrapped(arena, jinja::dict(arena, {{"name", name}, {"arguments", arguments}}));
  return jinja::with_member(arena, call, "id", first_set(given, {"call_id", "id"}));
}

void order_results(std::vector<Message>& messages) {
  if (std::ranges::count(messages, Role::tool, &Message::role) == 0) return;
  Arena arena;
  std::set<std::string_view> known;
  OpenCalls calls;
  for (std::size_t i = 0; i < messages.size();) {
    if (messages[i].role == Role::assistant) {
      calls.add(arena, messages[i]);
      if (has_calls(messages[i])) {
        for (const Data& call : messages[i].fields["tool_calls"].list())
          known.insert(label_of(arena, call["id"]));
      }
      ++i;
      continue;
    }
    const std::size_t first = i;
    while (i < messages.size() && messages[i].role == Role::tool) ++i;
    order_series(std::span(messages).subspan(first, i - first), first, calls, known, arena);
    i = std::max(i, first + 1);
    calls = {};
  }
}

}  // namespace tokenmill::chat
