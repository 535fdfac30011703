#include "encoders/chat/layouts/messages.h"

#include <algorithm>
#include <string>

#include "base/printable.h"
#include "base/text.h"
#include "encoders/chat/layouts/tools.h"
#include "encoders/chat/layouts/training_flags.h"
#include "encoders/chat/layouts/values.h"
#include "encoders/chat/media/media_places.h"
#include "jinja/strings.h"
#include "records/record.h"

namespace tokenmill::chat {
namespace {

using jinja::string;

const RoleSpelling* find_role(std::string_view given) {
  std::string name = ascii_lower(given);
  std::ranges::replace(name, '-', '_');
  const auto* found = std::ranges::find(kRoleSpellings, name, &RoleSpelling::name);
  return found == std::end(kRoleSpellings) ? nullptr : found;
}

const RoleSpelling& spelling_of(Role role) { return kRoleSpellings[static_cast<int>(role)]; }

/// Most messages are just a usual role and a text, and so are in the right form already. Null for any other.
const RoleSpelling* plain_role(const Data& item) {
  if (item.size != 2 || !item.key(0).is_text("role") || !item.key(1).is_text("content") ||
      !item.value(1).is(Kind::string))
    return nullptr;
  const auto* found = std::ranges::find_if(
      kRoleSpellings, [&](const RoleSpelling& role) { return item.value(0).is_text(role.name); });
  return found != std::end(kRoleSpellings) && found->name == found->usual ? found : nullptr;
}

/// Whose text a member of an object such as {"human": ..., "assistant": ...} is.
std::optional<Role> speaker_of(const Data& key) {
  if (!key.is(Kind::string)) return std::nullopt;
  if (const RoleSpelling* role = find_role(key.text()))
    return role->usual.empty() || role->role == Role::tool ? std::nullopt : std::optional(role->role);
  const auto* field = std::ranges::find(kFieldSpellings, ascii_lower(key.text()), &FieldSpelling::name);
  if (field == std::end(kFieldSpellings) || field->standing > Standing::alias || field->name == "content")
    return std::nullopt;
  if (field->meaning == Meaning::query) return Role::user;
  return field->meaning == Meaning::response ? std::optional(Role::assistant) : std::nullopt;
}

bool has_speaker(const Data& item, Role role) {
  for (std::size_t i = 0; i < item.size; ++i) {
    if (speaker_of(item.key(i)) == role) return true;
  }
  return false;
}

/// Of the Responses API's items that are no messages.
bool is_responses_item(const Data& item) {
  const Data& type = item["type"];
  return (type.is_text("reasoning") && !first_set(item, kPartTextKeys).is(Kind::string)) ||
         type.is_text("function_call") || type.is_text("function_call_output");
}

/// A tool's data may well be a list of objects with a "type", so an image needs its source to count.
bool has_parts(Arena& arena, const Data& result) {
  return std::ranges::any_of(result.list(), [&](const Data& part) {
    if (part["type"].is_text("text") || part["type"].is_text("input_text")) return true;
    if (is_set(first_set(part, {"functionResponse", "function_response"}))) return true;
    const std::optional<Data> medium = read_media_part(part, arena);
    return medium && (part.size == 1 || (part.size == 2 && is_set(medium->value(1))));
  });
}

/// LLaMA-Factory writes reasoning or text before a call, and may put tags around the call.
std::pair<std::string, std::vector<std::string_view>> split_call_text(std::string_view text) {
  constexpr std::string_view kOpen = "<tool_call>";
  constexpr std::string_view kClose = "</tool_call>";
  constexpr std::string_view kThinkEnd = "</think>";
  if (text.starts_with('{') || text.starts_with('[')) return {"", {text}};
  const std::size_t thought = text.find(kThinkEnd);
  const std::size_t start = thought == text.npos ? 0 : thought + kThinkEnd.size();
  std::string said(text.substr(0, start));
  text.remove_prefix(start);
  const std::string_view after = jinja::strip_spaces(text, jinja::kLeft);
  if (after.starts_with('{') || after.starts_with('[') || text.find(kOpen) == text.npos)
    return {said.append(text.substr(0, text.size() - after.size())), {after}};
  std::vector<std::string_view> calls;
  for (std::size_t open = 0; (open = text.find(kOpen)) != text.npos;) {
    if (calls.empty() || !jinja::strip_spaces(text.substr(0, open)).empty()) said += text.substr(0, open);
    text.remove_prefix(open + kOpen.size());
    calls.push_back(text.substr(0, text.find(kClose)));
    text.remove_prefix(std::min(text.size(), calls.back().size() + kClose.size()));
  }
  return {said.append(jinja::strip_spaces(text)), calls};
}

}  // namespace

bool holds_messages(const Data& value) {
  if (value.is(Kind::list) && value.size == 0) return false;
  const Data& item = one_or_many(value)[0];
  if (!item.is(Kind::dict)) return false;
  const Data& role = first_set(item, kRoleKeys);
  if (role.is(Kind::string) && find_role(role.text()) != nullptr) return true;
  return item["parts"].is(Kind::list) || is_responses_item(item) ||
         (role.is_given() && is_set(first_set(item, kContentKeys))) ||
         (item.size == 1 && is_set(item["content"])) ||
         (has_speaker(item, Role::user) && has_speaker(item, Role::assistant));
}

std::vector<Data> answers_in(const Data& value) {
  if (value["body"].is(Kind::dict)) return answers_in(value["body"]);
  if (value["object"].is_text("response")) return {value["output"]};
  const Data& listed = first_set(value, {"choices", "candidates"});
  if (!listed.is(Kind::list) || listed.size == 0) return {value};
  std::vector<Data> answers;
  for (const Data& choice : listed.list()) answers.push_back(first_set(choice, {"message", "content"}));
  return holds_messages(answers[0]) ? answers : std::vector{value};
}

Data messages_in_cell(Arena& arena, const Data& value) {
  if (!value.is(Kind::string)) return value;
  const std::string_view text = trim(value.text());
  if (!(text.starts_with('[') && text.ends_with(']')) && !(text.starts_with('{') && text.ends_with('}')))
    return value;
  const std::size_t open = text.find_first_not_of("[{ \t\r\n");
  if (open == text.npos || (text[open] != '"' && text[open] != '\'') ||
      text.substr(0, open).find('{') == text.npos)
    return value;
  const std::string_view key = text.substr(open + 1, text.find(text[open], open + 1) - open - 1);
  const bool starts_with_role = std::ranges::count(kRoleKeys, key) != 0 || key == "content";
  try {
    const Data read = parsed(arena, value, "a cell's messages");
    const auto is_message = [](const Data& item) {
      const Data& role = first_set(item, kRoleKeys);
      return (role.is(Kind::string) && find_role(role.text()) != nullptr) || is_responses_item(item);
    };
    return std::ranges::all_of(one_or_many(read), is_message) ? read : value;
  } catch (const BadRecord&) {
    if (starts_with_role && text[0] == '[') throw;
    return value;
  }
}

void MessageReader::set(Message& message, std::string_view key, const Data& value) {
  message.fields = jinja::with_member(arena_, message.fields, key, value);
}

void MessageReader::add_content(Role role, const Data& content, std::vector<Message>& messages) {
  const RoleSpelling& spelling = spelling_of(role);
  const Data item = jinja::dict(arena_, {{"role", string(spelling.usual)}, {"content", content}});
  content.is(Kind::string) ? messages.push_back({role, item}) : add_message(spelling, item, messages);
}

void MessageReader::add_items(const Data& items, std::vector<Message>& messages, std::optional<Role> role) {
  if (messages.empty()) messages.reserve(one_or_many(items).size());
  awaits_answer_ = false;
  for (const Data& item : one_or_many(items)) {
    const RoleSpelling* plain = plain_role(need(Kind::dict, "a message", item));
    plain != nullptr && !awaits_answer_ ? messages.push_back({plain->role, item})
                                        : add_item(item, role, messages);
  }
}

void MessageReader::add_item(const Data& item, std::optional<Role> role, std::vector<Message>& messages) {
  const Data& type = item["type"];
  const Data& named = first_set(item, kRoleKeys);
  if (!named.is_given() && type.is_text("reasoning")) return add_reasoning_item(item, messages);
  if (!named.is_given() && type.is_text("function_call")) return add_call_message(item, item, messages);
  if (!named.is_given() && type.is_text("function_call_output"))
    return add_result(item["output"], item["call_id"], item["name"], messages);
  if (!named.is_given() && !type.is_given()) {
    if (!is_set(first_set(item, kContentKeys))) return add_exchange(item, messages);
    // Gemini's default.
    if (!role && is_set(item["parts"])) role = Role::user;
    if (!role) throw BadRecord("unknown_role", R"(a message has no "role" or "from")");
    return add_message(spelling_of(*role), item, messages);
  }
  const std::string_view given =
      need(Kind::string, "a message's role", named.is_given() ? named : type).text();
  const RoleSpelling* spelling = find_role(given);
  if (spelling == nullptr && !named.is_given())
    throw BadRecord("malformed_chat",
                    "the messages have an item of the type " + quote(given) + ", which no template takes");
  if (spelling == nullptr)
    throw BadRecord("unknown_role", "a message has the role " + quote(given),
                    "Make it system, user, assistant or tool");
  spelling->usual.empty() ? add_call_message(item, first_set(item, kContentKeys), messages)
                          : add_message(*spelling, item, messages);
}

void MessageReader::add_exchange(const Data& item, std::vector<Message>& messages) {
  const std::size_t before = messages.size();
  for (const Role role : {Role::system, Role::user, Role::assistant}) {
    const Data* found = nullptr;
    for (std::size_t i = 0; i < item.size; ++i) {
      if (speaker_of(item.key(i)) != role || !is_set(item.value(i))) continue;
      if (found != nullptr) {
        throw BadRecord("ambiguous_fields",
                        "an exchange has both " + quote(found->text()) + " and " + quote(item.key(i).text()),
                        "Leave one out");
      }
      found = &item.key(i);
      add_content(role, item.value(i), messages);
      if (role == Role::assistant) messages.back().training = training_of(item, is_replica_);
    }
  }
  if (messages.size() == before) throw BadRecord("unknown_role", R"(a message has no "role" or "from")");
  for (std::size_t i = 0; i < item.size; ++i) {
    const std::string_view key = need(Kind::string, "a message's key", item.key(i)).text();
    if (!speaker_of(item.key(i)) && !is_training_key(key) && !is_blank(item.value(i)))
      in_.notes.add_unread("messages[]." + std::string(key));
  }
}

Data MessageReader::other_members(const RoleSpelling& role, const Data& item, const Data& content) {
  constexpr std::string_view kChecked[] = {"tool_calls", "tool_responses", "tool_call_id"};
  std::vector<Data> members{string("role"), string(role.usual)};
  if (content.is_given()) members.insert(members.end(), {string("content"), content});
  for (std::size_t i = 0; i < item.size; ++i) {
    const std::string_view key = need(Kind::string, "a message's key", item.key(i)).text();
    const Data& value = item.value(i);
    const auto is_among = [&](Keys keys) { return std::ranges::count(keys, key) != 0; };
    if (!is_set(value) || &value == &content || is_among(kRoleKeys) || key == "function_call") continue;
    if (is_among(kContentKeys)) {
      if (!is_blank(value) && !jinja::are_equal(arena_, value, content)) {
        in_.losses.settle(Loss::fields, "a message has " + quote(key) + " beside its content", "Join them",
                          in_.notes);
      }
      continue;
    }
    if (is_training_key(key)) {
      const bool asks_for_training =
          role.role != Role::assistant && key != kMaskKeys[0] && jinja::is_true(value);
      if (asks_for_training) in_.notes.add_unread("messages[]." + std::string(key) + " (outside an answer)");
      continue;
    }
    members.insert(members.end(), {item.key(i), value});
    const bool is_read =
        is_among(kChecked) || is_among(kThoughtKeys) || (key == "name" && role.role == Role::tool);
    if (!is_read && !is_blank(value) && !in_.format.may_read(key))
      in_.notes.add_unread("messages[]." + std::string(key));
  }
  return jinja::dict(arena_, members);
}

void MessageReader::add_message(const RoleSpelling& role, const Data& item, std::vector<Message>& messages) {
  // OpenAI leaves the content empty beside a refusal.
  const bool refuses = is_blank(item["content"]) && !is_blank(item["refusal"]);
  const Data& content = refuses ? item["refusal"] : first_set(item, kContentKeys);
  Message message{role.role, other_members(role, item, content), training_of(item, is_replica_)};
  if (role.role == Role::assistant && awaits_answer_) {
    set(message, kReasoningKeys[0], messages.back().fields[kReasoningKeys[0]]);
    messages.pop_back();
  }
  awaits_answer_ = false;
  read_calls(message);
  if (is_set(item["function_call"])) add_calls(item["function_call"], message);
  read_reasoning_parts(message);

  const bool is_result = role.role == Role::tool;
  const bool is_one_part = !is_result && content["type"].is(Kind::string);
  if (is_one_part || (content.is(Kind::list) && (!is_result || has_parts(arena_, content)))) {
    if (!read_parts(content, message, messages)) return;
  } else if (is_result) {
    // OpenAI's older role for results may have none.
    if (!content.is_given() && role.name != "function") reject_type("a tool's result", content, "text");
    if (!content.is_given()) set(message, "content", string(""));
  } else if (content.is_given() || !has_calls(message)) {
    set(message, "content", need_text(arena_, "the content of a message from " + quote(role.name), content));
  }
  if (role.role != Role::assistant && has_calls(message))
    throw BadRecord("malformed_chat", "a message from " + quote(role.name) + " has tool calls",
                    "Give them to the assistant");
  if (role.role == Role::assistant && !is_replica_) read_spans(item, message);
  const bool holds_results = jinja::is_true(message.fields["tool_responses"]) && !is_replica_;
  holds_results && !in_.format.may_read("tool_responses") ? add_with_responses(message, messages)
                                                          : messages.push_back(message);
}

void MessageReader::read_spans(const Data& item, Message& message) {
  if (const Data& spans = first_set(item, kSpanKeys); spans.is_given()) {
    if (is_set(message.fields["content"]))
      set(message, "content", parts_by_spans(arena_, message.fields["content"], spans));
  }
  if (const Data& spans = first_set(item, kReasoningSpanKeys); spans.is_given())
    set(message, kReasoningKeys[0], parts_by_spans(arena_, message.fields[kReasoningKeys[0]], spans));
  // The stop after an answer that is all untrained must not be trained either.
  const auto is_off = [](const Data& parts) {
    return has_untrained_part(parts) && std::ranges::all_of(parts.list(), [](const Data& part) {
             return part[kUntrainedPart].is_given();
           });
  };
  const Data& reasoning = first_set(message.fields, kReasoningKeys);
  if (is_off(message.fields["content"]) && (is_blank(reasoning) || is_off(reasoning)) && !has_calls(message))
    message.training.loss = false;
}

void MessageReader::add_call_message(const Data& item, const Data& calls, std::vector<Message>& messages) {
  auto [said, texts] = calls.is(Kind::string) ? split_call_text(jinja::strip_spaces(calls.text()))
                                              : decltype(split_call_text(""))();
  const Training training = training_of(item, is_replica_);
  const bool opens_answer = messages.empty() || messages.back().role != Role::assistant || !said.empty();
  if (opens_answer) add_content(Role::assistant, string(arena_.copy(std::string_view(said))), messages);
  Message& answer = messages.back();
  if (!said.empty()) answer.training = training;
  if (!answer.later_calls)
    answer.later_calls = {has_calls(answer) ? answer.training : Training(),
                          !opens_answer && !has_calls(answer) && !awaits_answer_};
  awaits_answer_ = false;
  answer.later_calls->training = answer.later_calls->training.or_else(training);
  if (const Data& reasoning = first_set(item, kReasoningKeys); !is_blank(reasoning)) {
    const Data& earlier = answer.fields[kReasoningKeys[0]];
    set(answer, kReasoningKeys[0],
        jinja::concatenate(arena_,
                           is_set(earlier) ? need(Kind::string, "the reasoning", earlier) : string(""),
                           need(Kind::string, "a call's reasoning", reasoning)));
  }
  if (!calls.is(Kind::string)) return add_calls(calls, answer);
  for (const std::string_view text : texts) add_calls(string(text), answer);
}

void MessageReader::add_reasoning_item(const Data& item, std::vector<Message>& messages) {
  const Data& given = is_blank(item["content"]) ? item["summary"] : item["content"];
  if (is_blank(given)) {
    if (is_set(item["encrypted_content"])) lose_hidden_reasoning();
    return;
  }
  if (!awaits_answer_) add_content(Role::assistant, string(""), messages);
  Data reasoning = awaits_answer_ ? messages.back().fields[kReasoningKeys[0]] : string("");
  for (const Data& part : one_or_many(given)) {
    const Data& text = part.is(Kind::dict) ? part["text"] : part;
    // Each is a paragraph.
    if (reasoning.size != 0) reasoning = jinja::concatenate(arena_, reasoning, string("\n\n"));
    reasoning =
        jinja::concatenate(arena_, reasoning, need(Kind::string, "the text of a reasoning item", text));
  }
  set(messages.back(), kReasoningKeys[0], reasoning);
  awaits_answer_ = true;
}

void MessageReader::add_result(const Data& content, const Data& id, const Data& name,
                               std::vector<Message>& messages) {
  const Data item = jinja::dict(arena_, {{"role", string("tool")},
                                         {"content", is_set(content) ? content : string("")},
                                         {"tool_call_id", is_set(id) ? id : jinja::none()},
                                         {"name", is_set(name) ? name : jinja::none()}});
  add_message(spelling_of(Role::tool), item, messages);
}

/// In Gemma 4's own form, an answer holds the results of its calls, and its text comes after them.
void MessageReader::add_with_responses(Message answer, std::vector<Message>& messages) {
  const Data responses = answer.fields["tool_responses"];
  const Data text = answer.fields["content"];
  set(answer, "tool_responses", {});
  set(answer, "content", string(""));
  if (has_calls(answer)) messages.push_back(answer);
  for (const Data& response : one_or_many(responses)) {
    const Data& result = need(Kind::dict, "a tool's response", response)["response"];
    if (!is_set(result)) reject_type(R"(a tool's "response")", result, "text or an object");
    add_result(as_text(arena_, result), {}, response["name"], messages);
  }
  if (is_blank(text)) return;
  if (has_calls(answer)) answer.fields = jinja::dict(arena_, {{"role", string("assistant")}});
  set(answer, "content", text);
  messages.push_back(answer);
}

void MessageReader::read_calls(Message& message) {
  const Data given = parsed(arena_, message.fields["tool_calls"], "\"tool_calls\"");
  if (!is_set(given)) return set(message, "tool_calls", {});
  const std::span<Data> calls = arena_.copy(one_or_many(given));
  for (Data& call : calls) {
    if (!is_replica_ || parses_arguments_) {
      call = checked_call(arena_, parsed(arena_, call, "a tool call"), parses_arguments_);
    } else {
      need(Kind::string, "a tool call's name", function_of(need(Kind::dict, "a tool call", call))["name"]);
    }
  }
  set(message, "tool_calls", jinja::borrowed_list(calls));
}

void MessageReader::add_calls(const Data& calls, Message& message) {
  const Data all = parsed(arena_, calls, "a tool call");
  for (const Data& given : one_or_many(all)) {
    const Data& earlier = message.fields["tool_calls"];
    Data* items = arena_.extend(earlier.list(), 1);
    std::construct_at(items + earlier.size, call_from(arena_, given, true));
    set(message, "tool_calls", jinja::borrowed_list({items, std::size_t{earlier.size} + 1}));
  }
}

}  // namespace tokenmill::chat
