#include "encoders/chat/layouts/messages.h"

#include <algorithm>
#include <string>

#include "base/printable.h"
#include "encoders/chat/layouts/training_flags.h"
#include "encoders/chat/layouts/values.h"
#include "encoders/chat/media/media_places.h"
#include "jinja/strings.h"
#include "records/record.h"

namespace tokenmill::chat {
namespace {

using jinja::string;

/// Most messages are just a usual role and a text, and so are in the right form already. Null for any other.
const RoleSpelling* plain_role(const Data& item) {
  if (item.size != 2 || !item.key(0).is_text("role") || !item.key(1).is_text("content") ||
      !item.value(1).is(Kind::string))
    return nullptr;
  const auto* found = std::ranges::find_if(
      kRoleSpellings, [&](const RoleSpelling& role) { return item.value(0).is_text(role.name); });
  return found != std::end(kRoleSpellings) && found->name == found->usual ? found : nullptr;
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

}  // namespace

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
  // OpenAI's Harmony.
  if (spelling->role == Role::assistant && !is_replica_) {
    if (!is_blank(item["recipient"]) && !item["recipient"].is_text("all"))
      throw BadRecord("malformed_chat", R"(an answer calls a tool as its "recipient")",
                      R"(Write that as "tool_calls")");
    if (item["channel"].is_text("analysis") && is_blank(item["tool_calls"]))
      return add_reasoning_item(item, messages);
  }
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
    if (is_read || is_blank(value)) continue;
    if (const FieldSpelling* field = find_spelling(key);
        field != nullptr && field->meaning >= Meaning::images)
      in_.losses.settle(Loss::fields, "a message has " + quote(key) + " beside its content",
                        "Give media as parts of the content", in_.notes);
    if (!in_.format.may_read(key)) in_.notes.add_unread("messages[]." + std::string(key));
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

}  // namespace tokenmill::chat
