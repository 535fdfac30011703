#include "encoders/chat/messages.h"

#include <algorithm>
#include <limits>
#include <string>

#include "base/printable.h"
#include "base/text.h"
#include "encoders/chat/media/media_places.h"
#include "jinja/literal.h"
#include "jinja/printing.h"
#include "jinja/strings.h"
#include "records/record.h"

namespace tokenmill::chat {
namespace {

using jinja::string;

struct RoleName {
  std::string_view given;
  Role role;
  /// Empty for a message that holds tool calls.
  std::string_view usual;
};

constexpr RoleName kRoles[] = {
    {"system", Role::system, "system"},          {"user", Role::user, "user"},
    {"assistant", Role::assistant, "assistant"}, {"tool", Role::tool, "tool"},
    {"developer", Role::system, "developer"},    {"human", Role::user, "user"},
    {"gpt", Role::assistant, "assistant"},       {"bot", Role::assistant, "assistant"},
    {"model", Role::assistant, "assistant"},     {"function_call", Role::assistant, ""},
    {"tool_call", Role::assistant, ""},          {"function", Role::tool, "tool"},
    {"function_response", Role::tool, "tool"},   {"tool_response", Role::tool, "tool"},
    {"observation", Role::tool, "tool"},         {"observations", Role::tool, "tool"},
    {"ipython", Role::tool, "ipython"}};

constexpr std::string_view kScaleKeys[] = {"loss_scale", "loss_weight", "weight"};

const RoleName* find_role(std::string_view given) {
  std::string name = ascii_lower(given);
  std::ranges::replace(name, '-', '_');
  const auto* found = std::ranges::find(kRoles, name, &RoleName::given);
  return found == std::end(kRoles) ? nullptr : found;
}

/// Most messages are just a usual role and a text, and so are in the right form already. Null for any other.
const RoleName* plain_role(const Data& item) {
  if (item.size != 2 || !item.key(0).is_text("role") || !item.key(1).is_text("content") ||
      !item.value(1).is(Kind::string))
    return nullptr;
  const auto* found =
      std::ranges::find_if(kRoles, [&](const RoleName& name) { return item.value(0).is_text(name.given); });
  return found != std::end(kRoles) && found->given == found->usual ? found : nullptr;
}

const Data& either(const Data& item, std::string_view key, std::string_view other) {
  return is_set(item[key]) ? item[key] : item[other];
}

[[noreturn]] void reject_type(std::string_view what, const Data& value, std::string_view expected) {
  const std::string_view found = !is_set(value)            ? "missing or null"
                                 : value.is(Kind::string)  ? "text"
                                 : value.is(Kind::list)    ? "a list"
                                 : value.is(Kind::dict)    ? "an object"
                                 : value.is(Kind::boolean) ? "true or false"
                                                           : "a number";
  throw BadRecord("wrong_type",
                  std::string(what) + " is " + std::string(found) + ", not " + std::string(expected));
}

const Data& need(Kind kind, std::string_view what, const Data& value) {
  if (!value.is(kind))
    reject_type(what, value, kind == Kind::string ? "text" : kind == Kind::list ? "a list" : "an object");
  return value;
}

std::span<const Data> one_or_many(const Data& value) {
  return value.is(Kind::list) ? value.list() : std::span(&value, 1);
}

Training training_of(const Data& item) {
  Training training;
  if (const Data& loss = item["loss"]; is_set(loss)) {
    if (!loss.is_whole()) reject_type("a message's \"loss\"", loss, "true or false");
    training.loss = jinja::is_true(loss);
  }
  for (const std::string_view key : kScaleKeys) {
    const Data& scale = item[key];
    if (!is_set(scale)) continue;
    if (!scale.is_number() || !(scale.number() >= 0 && scale.number() <= std::numeric_limits<float>::max()))
      throw BadRecord("wrong_type", "a message's " + quote(key) + " is not a number from 0 up");
    training.scale = static_cast<float>(scale.number());
  }
  return training;
}

}  // namespace

Data MessageReader::parsed(const Data& value, std::string_view what) {
  if (!value.is(Kind::string)) return value;
  if (jinja::strip_spaces(value.text()).empty()) return jinja::none();
  std::string cause;
  for (const jinja::Notation notation : {jinja::Notation::json, jinja::Notation::python}) {
    try {
      return jinja::parse_literal(arena_, value.text(), notation);
    } catch (const jinja::Failure& failure) {
      if (cause.empty()) cause = failure.what();
    }
  }
  throw BadRecord("malformed_chat",
                  "cannot read " + std::string(what) + " as JSON or a Python literal: " + cause);
}

void MessageReader::set(Message& message, std::string_view key, const Data& value) {
  message.fields = jinja::with_member(arena_, message.fields, key, value);
}

void MessageReader::add_text(Role role, const Data& text, std::vector<Message>& messages) {
  const std::string_view name = kRoles[static_cast<int>(role)].usual;
  const Data content = text.is_number() || text.is(Kind::huge_integer) ? jinja::to_json(arena_, text) : text;
  messages.push_back({role, jinja::dict(arena_, {{"role", string(name)},
                                                 {"content", need(Kind::string, "a message", content)}})});
}

void MessageReader::add_items(const Data& items, std::vector<Message>& messages) {
  if (messages.empty()) messages.reserve(one_or_many(items).size());
  for (const Data& item : one_or_many(items)) {
    need(Kind::dict, "a message", item);
    if (const RoleName* name = plain_role(item)) {
      messages.push_back({name->role, item});
      continue;
    }
    const bool is_pair =
        !either(item, "role", "from").is_given() && !either(item, "content", "value").is_given();
    is_pair ? add_pair(item, messages) : add_item(item, messages);
  }
}

void MessageReader::add_pair(const Data& item, std::vector<Message>& messages) {
  const std::size_t before = messages.size();
  for (const Role role : {Role::system, Role::user, Role::assistant}) {
    for (std::size_t i = 0; i < item.size; ++i) {
      const RoleName* name = find_role(item.key(i).text());
      if (name != nullptr && name->role == role && !name->usual.empty() && is_set(item.value(i)))
        add_text(role, item.value(i), messages);
    }
  }
  if (messages.size() == before) throw BadRecord("unknown_role", R"(a message has no "role" or "from")");
}

void MessageReader::add_item(const Data& item, std::vector<Message>& messages) {
  const std::string_view given = need(Kind::string, "a message's role", either(item, "role", "from")).text();
  const RoleName* name = find_role(given);
  if (name == nullptr)
    throw BadRecord("unknown_role", "a message has the role " + quote(given),
                    "Make it system, user, assistant or tool");
  const Data& content = either(item, "content", "value");
  if (name->usual.empty()) {
    const bool opens_answer = messages.empty() || messages.back().role != Role::assistant;
    if (opens_answer) add_text(Role::assistant, string(""), messages);
    Message& answer = messages.back();
    if (!answer.later_calls) {
      const bool has_calls = jinja::is_true(answer.fields["tool_calls"]);
      answer.later_calls = {has_calls ? answer.training : Training(), !opens_answer && !has_calls};
    }
    answer.later_calls->training = answer.later_calls->training.or_else(training_of(item));
    return add_calls(content, answer);
  }

  std::vector<Data> members{string("role"), string(name->usual)};
  if (is_set(content)) members.insert(members.end(), {string("content"), content});
  for (std::size_t i = 0; i < item.size; ++i) {
    constexpr std::string_view kRead[] = {"role", "from", "content", "value", "loss", "function_call"};
    const std::string_view key = item.key(i).text();
    if (is_set(item.value(i)) && std::ranges::count(kRead, key) + std::ranges::count(kScaleKeys, key) == 0)
      members.insert(members.end(), {item.key(i), item.value(i)});
  }
  Message message{name->role, jinja::dict(arena_, members), training_of(item)};
  read_calls(message);
  if (is_set(item["function_call"])) add_calls(item["function_call"], message);

  const auto is_part = [this](const Data& part) {
    if (part["type"].is_text("text")) return true;
    // A tool's data may well have a "type" too, so an image needs its source to count.
    const std::optional<Data> medium = read_media_part(part, arena_);
    return medium && (part.size == 1 || (part.size == 2 && is_set(medium->value(1))));
  };
  if (content.is(Kind::list) && (message.role != Role::tool || std::ranges::any_of(content.list(), is_part)))
    return read_parts(message, messages);
  const bool may_lack_text = message.role == Role::tool
                                 ? is_set(content)
                                 : !is_set(content) && jinja::is_true(message.fields["tool_calls"]);
  if (!may_lack_text) need(Kind::string, "the content of a message from " + quote(given), content);
  messages.push_back(message);
}

void MessageReader::read_parts(Message& message, std::vector<Message>& messages) {
  const Data parts = message.fields["content"];
  const std::size_t before = messages.size();
  std::vector<Data> texts;
  Data reasoning = string("");
  for (const Data& part : parts.list()) {
    const std::string_view type = need(Kind::string, "the type of a message's part", part["type"]).text();
    if (type == "text" || type == "input_text" || type == "output_text") {
      const Data& text = need(Kind::string, "a part's text", either(part, "text", "value"));
      texts.push_back(jinja::dict(arena_, {{"type", string("text")}, {"text", text}}));
    } else if (type == "reasoning" || type == "thinking") {
      const Data& text = is_set(part[type]) ? part[type] : either(part, "text", "value");
      reasoning = jinja::concatenate(arena_, reasoning, need(Kind::string, "a part's reasoning", text));
    } else if (type == "tool_call" || type == "tool_use") {
      add_calls(is_set(part["value"]) ? part["value"] : part, message);
    } else if (type == "tool_result") {
      if (message.role == Role::assistant)
        throw BadRecord("malformed_chat", "an answer holds a tool's result",
                        "Make that a message of its own");
      const Data content = is_set(part["content"]) ? part["content"] : string("");
      const Data id = is_set(part["tool_use_id"]) ? part["tool_use_id"] : jinja::none();
      add_item(jinja::dict(arena_, {{"role", string("tool")}, {"content", content}, {"tool_call_id", id}}),
               messages);
    } else if (const std::optional<Data> medium = read_media_part(part, arena_)) {
      texts.push_back(*medium);
      has_media_parts_ = true;
    } else if (type == "file" || type == "document") {
      throw BadRecord("media",
                      "the conversation has media (" + quote(type) + ") of a type that no model here takes",
                      "Take it out");
    } else {
      throw BadRecord("malformed_chat", "a message has a part of the unknown type " + quote(type));
    }
  }
  if (reasoning.size != 0) set(message, kReasoningKeys[0], reasoning);
  set(message, "content", texts.empty() ? string("") : jinja::list(arena_, texts));
  if (messages.size() == before || !texts.empty()) messages.push_back(message);
}

void MessageReader::read_calls(Message& message) {
  const Data given = parsed(message.fields["tool_calls"], "\"tool_calls\"");
  if (!is_set(given)) return set(message, "tool_calls", {});
  const std::span<Data> calls = arena_.copy(need(Kind::list, "\"tool_calls\"", given).list());
  for (Data& call : calls) {
    const bool is_wrapped = need(Kind::dict, "a tool call", call)["function"].is(Kind::dict);
    Data function = is_wrapped ? call["function"] : call;
    need(Kind::string, "a tool call's name", function["name"]);
    if (!function["arguments"].is(Kind::string)) continue;
    if (!parse_arguments_) {
      notes_.add("string_arguments");
      continue;
    }
    const Data arguments = parsed(function["arguments"], "a tool call's arguments");
    function = jinja::with_member(arena_, function, "arguments",
                                  is_set(arguments) ? arguments : jinja::dict(arena_, {}));
    call = is_wrapped ? jinja::with_member(arena_, call, "function", function) : function;
  }
  set(message, "tool_calls", jinja::borrowed_list(calls));
}

void MessageReader::add_calls(const Data& calls, Message& message) {
  const Data all = parsed(calls, "a tool call");
  for (const Data& given : one_or_many(all)) {
    const Data& name =
        need(Kind::string, "a tool call's name", need(Kind::dict, "a tool call", given)["name"]);
    const Data arguments =
        parsed(is_set(given["input"]) ? given["input"] : either(given, "arguments", "parameters"),
               "a tool call's arguments");
    const Data function = jinja::dict(
        arena_, {{"name", name}, {"arguments", is_set(arguments) ? arguments : jinja::dict(arena_, {})}});
    Data call = jinja::dict(arena_, {{"type", string("function")}, {"function", function}});
    if (is_set(given["id"])) call = jinja::with_member(arena_, call, "id", given["id"]);
    const Data& earlier = message.fields["tool_calls"];
    Data* items = arena_.extend(earlier.list(), 1);
    std::construct_at(items + earlier.size, call);
    set(message, "tool_calls", jinja::borrowed_list({items, std::size_t{earlier.size} + 1}));
  }
}

bool MessageReader::add_transcript(std::string_view text, std::vector<Message>& messages) {
  constexpr std::string_view kHuman = "\n\nHuman: ";
  constexpr std::string_view kAssistant = "\n\nAssistant: ";
  if (!text.starts_with(kHuman)) return false;
  while (!text.empty()) {
    const bool is_human = text.starts_with(kHuman);
    text.remove_prefix((is_human ? kHuman : kAssistant).size());
    std::size_t end = text.find("\n\n");
    while (end != text.npos && !text.substr(end).starts_with(kHuman) &&
           !text.substr(end).starts_with(kAssistant))
      end = text.find("\n\n", end + 1);
    add_text(is_human ? Role::user : Role::assistant, string(text.substr(0, end)), messages);
    text.remove_prefix(std::min(end, text.size()));
  }
  return true;
}

Data MessageReader::tools(const Data& given) {
  const Data all = parsed(given, "\"tools\"");
  if (!is_set(all)) return jinja::none();
  const std::span<Data> tools = arena_.copy(one_or_many(all));
  for (Data& tool : tools) {
    tool = need(Kind::dict, "a tool", parsed(tool, "a tool"));
    if (!tool["type"].is_given() && !tool["function"].is_given())
      tool = jinja::dict(arena_, {{"type", string("function")}, {"function", tool}});
  }
  return jinja::borrowed_list(tools);
}

}  // namespace tokenmill::chat
