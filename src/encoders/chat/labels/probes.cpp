#include "encoders/chat/labels/probes.h"

#include "encoders/chat/markup.h"

namespace tokenmill::chat {

using jinja::string;

Message Probes::with_text(Message message, std::string_view text) {
  message.fields = jinja::with_member(arena_, message.fields, "content", string(text));
  return message;
}

std::vector<Message> Probes::context(std::size_t position, bool with_results) {
  const std::span<const Message> all = record_.messages;
  std::vector<Message> excerpt;
  for (std::size_t i = 0; i < position && all[i].role == Role::system; ++i) excerpt.push_back(all[i]);
  // An empty message would leave no trace to measure from.
  const auto add = [&](const Message& message) {
    const Data& content = message.fields["content"];
    const bool has_text = content.is(Kind::string)     ? !is_all_spaces(content.text())
                          : message.role == Role::tool ? jinja::is_true(content)
                                                       : std::ranges::any_of(content.list(), is_text_part);
    excerpt.push_back(has_text ? message : with_text(message, "Text"));
  };
  std::size_t question = position;
  while (question != 0 && all[question - 1].role != Role::user) --question;
  question == 0 ? excerpt.push_back(made_up_question()) : add(all[question - 1]);
  if (!with_results) return excerpt;

  std::size_t first_result = position;
  while (first_result != 0 && all[first_result - 1].role == Role::tool) --first_result;
  if (first_result != 0 && all[first_result - 1].role == Role::assistant) {
    // Some templates write an answer's text after the results of its calls.
    const Message& asking = all[first_result - 1];
    const bool goes_on = has_calls(asking) || is_set(asking.fields["tool_responses"]);
    excerpt.push_back(goes_on ? with_text(asking, "") : asking);
  }
  for (const Message& result : all.subspan(first_result, position - first_result)) add(result);
  return excerpt;
}

Message Probes::calls_of(std::size_t answer, bool keeps_content) {
  Message calls = record_.messages[answer];
  calls.fields = jinja::with_member(arena_, calls.fields, "tool_responses", {});
  return keeps_content || !calls.fields["content"].is_given() ? calls : with_text(calls, "");
}

Message Probes::made_up_question() {
  return {Role::user, jinja::dict(arena_, {{"role", string("user")}, {"content", string("Question")}})};
}

Message Probes::made_up_answer(std::size_t like, std::string_view reasoning) {
  Data fields = jinja::dict(arena_, {{"role", string("assistant")}, {"content", string("Answer")}});
  const auto is_given = [&](std::string_view key) { return record_.messages[like].fields[key].is_given(); };
  if (!reasoning.empty() || std::ranges::any_of(kReasoningKeys, is_given))
    fields = jinja::with_member(arena_, fields, kReasoningKeys[0], string(reasoning));
  return {Role::assistant, fields};
}

void Probes::add_made_up_results(std::size_t answer, std::vector<Message>& messages) {
  for (const Data& call : record_.messages[answer].fields["tool_calls"].list()) {
    const Data result = jinja::dict(
        arena_,
        {{"role", string("tool")}, {"name", function_of(call)["name"]}, {"content", string("Result")}});
    messages.push_back({Role::tool, jinja::with_member(arena_, result, "tool_call_id", call["id"])});
  }
}

std::optional<TracedChat> Probes::render(std::span<const Message> messages,
                                         bool add_generation_prompt) const {
  RenderRequest request = record_;
  request.messages = messages;
  request.add_generation_prompt = add_generation_prompt;
  return try_trace_chat(request);
}

}  // namespace tokenmill::chat
