// The tool calls and results in messages.

#include <algorithm>
#include <string>

#include "encoders/chat/layouts/messages.h"
#include "encoders/chat/layouts/tools.h"
#include "encoders/chat/layouts/training_flags.h"
#include "encoders/chat/layouts/values.h"
#include "encoders/chat/own_tags.h"
#include "jinja/strings.h"
#include "records/record.h"

namespace tokenmill::chat {
namespace {

using jinja::string;

/// LLaMA-Factory writes reasoning or text before a call, and may put tags around the call.
std::pair<std::string, std::vector<std::string_view>> split_call_text(std::string_view text) {
  constexpr std::string_view kOpen = "<tool_call>";
  constexpr std::string_view kClose = "</tool_call>";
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
  if (!is_replica_ && has_calls(answer) && answer.later_calls->training.is_off() != training.is_off())
    throw BadRecord("weighted", "one of an answer's calls is to be trained, and another is not",
                    "Flag them alike");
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
