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

bool has_thought(std::string_view answer, const Definition& it) {
  const std::size_t end = answer.rfind(it.thought_marks[1]);
  const std::string_view thought = jinja::strip_spaces(answer.substr(0, end));
  return end != answer.npos && !thought.empty() && thought != it.thought_marks[0];
}

Data without_thought(Arena& arena, const Data& answer, std::string_view mark) {
  const std::string_view text = answer.text();
  const std::size_t end = text.rfind(mark);
  return jinja::substring(arena, answer,
                          jinja::strip_spaces(text.substr(end == text.npos ? 0 : end + mark.size())));
}

}  // namespace

std::string_view settle_thinking(Dialogue& dialogue, const RowRequest& request, const Settings& settings,
                                 const StepScope& scope, std::vector<LeftOut>& left_out) {
  const Definition& it = settings.definition;
  Arena& arena = scope.arena;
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

  const auto first_results = std::ranges::find_if_not(dialogue.rounds, &Round::is_from_user);
  const std::size_t answered = dialogue.rounds.size() - (dialogue.rounds.back().answer.empty() ? 1 : 0);
  std::size_t up_to_last_whole = answered;
  while (up_to_last_whole != 0 && dialogue.rounds[up_to_last_whole - 1].answer.size() != 1)
    --up_to_last_whole;

  for (std::size_t i = 0; i < answered; ++i) {
    Round& round = dialogue.rounds[i];
    if (round.answer.empty()) continue;
    Data& text = round.answer[0].text;
    const bool is_history = i < last_turn;
    const auto run = [&](const Step& step) {
      const auto number = [](auto count) { return jinja::integer(static_cast<std::int64_t>(count)); };
      return step.run(scope, {{"text", text},
                              {"is_history", jinja::boolean(is_history)},
                              {"has_tools", jinja::boolean(jinja::is_true(request.conversation.tools))},
                              {"parts", number(round.answer.size())},
                              {"round", number(i)},
                              {"is_last_whole", jinja::boolean(i + 1 == up_to_last_whole)},
                              {"rounds_before_results", number(first_results - dialogue.rounds.begin())}});
    };
    const bool had_thought = !keeps_history && has_thought(text.text(), it);
    if (settings.adds_non_thinking_prefix && it.steps.prefixed) {
      text = run(it.steps.prefixed);
    } else if (settings.adds_non_thinking_prefix && (prefixes_history || !is_history) &&
               (it.prefixes_after_results || (round.is_from_user() && round.is_asked)) &&
               !text.text().starts_with(prefix) && !text.text().starts_with(it.thought_marks[0])) {
      text = jinja::concatenate(arena, jinja::string(prefix), text);
    }
    if (!keeps_history && it.steps.shortened) {
      text = run(it.steps.shortened);
    } else if (!keeps_history && is_history) {
      text = jinja::concatenate(arena, jinja::string(it.history_thinking_prefix),
                                without_thought(arena, text, it.thought_marks[1]));
    }
    if (had_thought && !has_thought(text.text(), it))
      left_out.push_back({Loss::reasoning, round.answer[0].message, "the reasoning"});
  }
  if (it.steps.response_prefix && !thinking.response_prefix)
    return answered == dialogue.rounds.size() ? "" : it.steps.response_prefix.run(scope, {}).text();
  return thinking.response_prefix.value_or(is_enabled || is_fixed ? it.thinking_prefix : prefix);
}

}  // namespace tokenmill::chat::named
