#include "encoders/chat/named/thinking.h"

#include "jinja/strings.h"
#include "records/record.h"

namespace tokenmill::chat::named {
namespace {

Thinking thinking_for(const Conversation& conversation, const Settings& settings) {
  if (!settings.swift.reads_record_template_kwargs || !conversation.variables.is_given())
    return settings.thinking;
  try {
    return settings.thinking.with(conversation.variables);
  } catch (const std::invalid_argument& fault) {
    throw BadRecord("wrong_type", fault.what());
  }
}

bool has_thought(std::string_view answer) {
  const std::size_t end = answer.rfind("</think>");
  const std::string_view thought = jinja::strip_spaces(answer.substr(0, end));
  return end != answer.npos && !thought.empty() && thought != "<think>";
}

Data without_thought(Arena& arena, const Data& answer) {
  constexpr std::string_view kEnd = "</think>";
  const std::string_view text = answer.text();
  const std::size_t end = text.rfind(kEnd);
  return jinja::substring(arena, answer,
                          jinja::strip_spaces(text.substr(end == text.npos ? 0 : end + kEnd.size())));
}

}  // namespace

std::string_view settle_thinking(Dialogue& dialogue, const RowRequest& request, const Settings& settings,
                                 Arena& arena, std::vector<LeftOut>& left_out) {
  const Definition& it = settings.definition;
  const Thinking thinking = thinking_for(request.conversation, settings);
  const bool is_enabled = thinking.is_enabled.value_or(it.is_thinking && it.non_thinking_prefix.empty());
  const bool is_about_last = request.add_generation_prompt || settings.train == Train::last;
  const bool is_fixed = settings.swift.has_fixed_thinking_prefixes;
  const bool keeps_history = thinking.is_preserved.value_or(
      it.preserve_thinking.value_or(!is_about_last || !(it.is_thinking || is_enabled)));
  const bool prefixes_history = is_fixed || !is_about_last || it.preserve_thinking.value_or(false);
  const std::string& prefix = it.non_thinking_prefix;
  const std::size_t last_turn =
      settings.swift.last_turn_spans_tool_calls ? dialogue.last_question : dialogue.rounds.size() - 1;

  for (std::size_t i = 0; i < dialogue.rounds.size(); ++i) {
    if (dialogue.rounds[i].answer.empty()) continue;
    Data& text = dialogue.rounds[i].answer[0].text;
    const bool is_history = i < last_turn;
    if (is_history && !keeps_history && has_thought(text.text()))
      left_out.push_back({Loss::reasoning, dialogue.rounds[i].answer[0].message, "the reasoning"});
    if (settings.adds_non_thinking_prefix && (prefixes_history || !is_history) &&
        !text.text().starts_with(prefix) && !text.text().starts_with("<think>"))
      text = jinja::concatenate(arena, jinja::string(prefix), text);
    if (is_history && !keeps_history)
      text =
          jinja::concatenate(arena, jinja::string(it.history_thinking_prefix), without_thought(arena, text));
  }
  return thinking.response_prefix.value_or(is_enabled || is_fixed ? it.thinking_prefix : prefix);
}

}  // namespace tokenmill::chat::named
