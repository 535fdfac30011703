#include "encoders/chat/named/rounds.h"

#include <algorithm>

#include "base/printable.h"
#include "encoders/chat/named/opening.h"
#include "encoders/chat/named/tool_writer.h"
#include "encoders/chat/own_tags.h"
#include "jinja/printing.h"
#include "jinja/strings.h"
#include "records/record.h"

namespace tokenmill::chat::named {
namespace {

class Arranger {
 public:
  Arranger(const RowRequest& request, const Settings& settings, const StepScope& scope,
           std::vector<LeftOut>& left_out)
      : request_(request),
        settings_(settings),
        definition_(settings.definition),
        scope_(scope),
        arena_(scope.arena),
        tools_(settings, scope),
        left_out_(left_out) {}

  Dialogue arrange() && {
    std::span<const Message> messages =
        std::span(request_.conversation.messages).first(request_.weights.size());
    if (messages[0].role == Role::system) {
      dialogue_.system = rewritten("system", text_of(messages[0]));
      messages = messages.subspan(1);
    } else if (request_.conversation.has_empty_system) {
      if (definition_.takes_system()) dialogue_.system = jinja::string("");
    }
    if (messages.empty()) throw BadRecord("no_conversation", "the conversation has only a system message");
    rounds_.reserve(messages.size() / 2 + 1);
    for (const Message& message : messages) {
      position_ = static_cast<std::size_t>(&message - request_.conversation.messages.data());
      add(message);
    }
    if (request_.conversation.documents.is_given())
      left_out_.push_back({Loss::fields, LeftOut::kNoMessage, "the documents"});
    end_calls();
    end_results();
    if (definition_.always_answers && rounds_.back().answer.empty())
      rounds_.back().answer.push_back({jinja::string(""), {}, position_});
    for (Round& round : rounds_) {
      if (definition_.steps.answer && round.answer.size() == 1)
        round.answer[0].text = definition_.steps.answer.run(scope_, {{"text", round.answer[0].text}});
    }
    write_opening(dialogue_, request_.conversation.tools, settings_, scope_, left_out_);
    return std::move(dialogue_);
  }

 private:
  Data rewritten(std::string_view role, const Data& text) {
    if (!definition_.steps.message) return text;
    // Only the last message sees the others, or a long chat would take quadratic time.
    std::vector<Data> all;
    if (role != "system" && position_ + 1 == request_.weights.size()) {
      for (const Message& message : std::span(request_.conversation.messages).first(position_ + 1)) {
        if (message.role != Role::system) all.push_back(text_of(message));
      }
    }
    return definition_.steps.message.run(
        scope_, {{"role", jinja::string(role)}, {"text", text}, {"texts_if_last", jinja::list(arena_, all)}});
  }

  [[noreturn]] static void reject_order(const std::string& cause) {
    throw BadRecord("wrong_order", cause + ", which a named template cannot write");
  }

  Data text_of(const Message& message) {
    const Data& content = message.fields["content"];
    if (!is_set(content)) return jinja::string("");
    if (content.is(Kind::string)) return as_data(arena_, content);
    const auto is_part = [](const Data& part) { return part["type"].is_text("text"); };
    if (!content.is(Kind::list) || content.size == 0 || !std::ranges::all_of(content.list(), is_part))
      return as_data(arena_, jinja::to_json(arena_, content));
    Data text = jinja::string("");
    for (const Data& part : content.list()) text = jinja::concatenate(arena_, text, part["text"]);
    return as_data(arena_, text);
  }

  Data result_of(const Message& message) {
    const Data text = text_of(message);
    const std::string_view bare = without_result_tags(text.text());
    if (settings_.is_replica || bare.size() == text.size) return text;
    const Data sample = jinja::string("");
    const auto has_tag = [](const Data& piece) {
      return piece.text().find(kResultStart) != kResultStart.npos;
    };
    const bool adds_tags = std::ranges::any_of(tools_.write_results({&sample, 1}, {}).texts, has_tag);
    return adds_tags ? jinja::substring(arena_, text, bare) : text;
  }

  void add(const Message& message) {
    if (message.role == Role::system) reject_order("a system message comes after the start");
    if (message.role != Role::tool) end_results();
    if (message.role == Role::assistant) return add_answer(message);
    end_calls();
    if (message.role == Role::tool) return results_.push_back(rewritten("tool", result_of(message)));
    const Data query = rewritten("user", text_of(message));
    if (rounds_.empty() || !rounds_.back().answer.empty()) {
      dialogue_.last_question = rounds_.size();
      if (settings_.is_replica || request_.add_generation_prompt) dialogue_.last_answered = rounds_.size();
      rounds_.push_back({.query = query});
    } else if (rounds_.back().is_from_user()) {
      rounds_.back().query = jinja::concatenate(arena_, rounds_.back().query, query);
    } else {
      reject_order("a user's message follows a tool's result");
    }
  }

  /// Adds a message's text as one part, or as several if its content marks some as untrained.
  void add_texts(const Data& given, const Training& training, std::vector<AnswerPart>& parts) {
    if (!has_untrained_part(given)) return parts.push_back({as_data(arena_, given), training, position_});
    for (const Data& part : given.list())
      parts.push_back({as_data(arena_, part["text"]),
                       part[kUntrainedPart].is_given() ? Training{false} : training, position_});
  }

  std::vector<AnswerPart> texts_of(const Message& message, const Training& training) {
    std::vector<AnswerPart> parts;
    const Data& content = message.fields["content"];
    add_texts(has_untrained_part(content) ? content : text_of(message), training, parts);
    const Data* written = nullptr;
    for (const std::string_view key : kThoughtKeys) {
      const Data& reasoning = message.fields[key];
      if (!jinja::is_true(reasoning) || (written != nullptr && jinja::are_equal(arena_, reasoning, *written)))
        continue;
      if (const auto block = find_think_block(parts[0].text.text()); block && block->repeats(reasoning))
        continue;
      if (written != nullptr || !settings_.writes_reasoning() ||
          parts[0].text.text().starts_with(kThinkStart)) {
        left_out_.push_back({Loss::reasoning, position_, "the reasoning"});
        break;
      }
      written = &reasoning;
      std::vector<AnswerPart> thought;
      add_texts(reasoning, training, thought);
      // As Qwen3's own template writes it.
      Data& first = thought.front().text;
      first = jinja::concatenate(arena_, jinja::string("<think>\n"),
                                 jinja::strip(arena_, first, jinja::string("\n"), jinja::kLeft));
      Data& last = thought.back().text;
      last = jinja::concatenate(arena_, jinja::strip(arena_, last, jinja::string("\n"), jinja::kRight),
                                jinja::string("\n</think>\n\n"));
      if (thought.size() == 1 && parts.size() == 1 && !has_untrained_part(reasoning) &&
          !has_untrained_part(content)) {
        parts[0].text = jinja::concatenate(arena_, last, parts[0].text);
      } else {
        parts.insert(parts.begin(), thought.begin(), thought.end());
      }
    }
    return parts;
  }

  void add_answer(const Message& message) {
    if (rounds_.empty()) rounds_.push_back({.is_asked = false});
    dialogue_.last_answered = dialogue_.last_question;
    const bool is_for_another_row = request_.is_one_of_several && request_.weights[position_] == 0;
    const Training forced = is_for_another_row ? Training{false} : Training();
    const Data& calls = message.fields["tool_calls"];
    std::vector<AnswerPart> parts = texts_of(message, forced.or_else(message.training));
    if (parts.size() > 1 && (definition_.steps.message || definition_.steps.answer))
      throw BadRecord("weighted",
                      "the chat template rewrites whole answers, and this one has untrained parts");
    for (AnswerPart& part : parts) {
      if (part.text.size == 0 && jinja::is_true(calls) &&
          !(message.later_calls && message.later_calls->follow_text))
        continue;
      end_calls();
      part.text = rewritten("assistant", part.text);
      add_part(part);
    }
    if (!jinja::is_true(calls)) return;
    calls_training_ = calls_training_.or_else(forced).or_else(message.calls_training());
    calls_position_ = position_;
    for (const Data& call : calls.list())
      calls_.push_back({call["function"]["name"], call["function"]["arguments"]});
  }

  void add_part(AnswerPart part) {
    std::vector<AnswerPart>& answer = rounds_.back().answer;
    if (!settings_.swift.joins_answer_parts) return answer.push_back(part);
    if (!answer.empty()) {
      answer[0].text = jinja::concatenate(arena_, answer[0].text, part.text);
      return;
    }
    const bool knows_loss = settings_.swift.reads_message_loss && calls_.empty();
    answer.push_back({part.text,
                      knows_loss || request_.is_one_of_several ? Training{part.training.loss} : Training(),
                      part.message});
  }

  void end_calls() {
    if (calls_.empty()) return;
    const std::vector<AnswerPart>& answer = rounds_.back().answer;
    const Data text = tools_.write_calls(calls_, answer.empty() ? jinja::none() : answer.back().text);
    add_part({text, std::exchange(calls_training_, {}), calls_position_});
    if (calls_round_ != rounds_.size()) round_calls_.clear();
    calls_round_ = rounds_.size();
    round_calls_.insert(round_calls_.end(), calls_.begin(), calls_.end());
    calls_.clear();
  }

  void end_results() {
    if (results_.empty()) return;
    if (rounds_.empty()) reject_order("a tool's result comes first");
    if (calls_round_ != rounds_.size()) round_calls_.clear();
    ToolStyle::Results written = tools_.write_results(results_, round_calls_);
    std::vector<AnswerPart>& answer = rounds_.back().answer;
    if (answer.empty()) {
      add_unasked(written);
    } else {
      if (answer.size() == 1) {
        std::vector<Data> observations = tools_.write_observations(results_, answer[0].text);
        if (!observations.empty()) written = {std::move(observations)};
      }
      if (written.as_query && !definition_.chat_sep && !definition_.tool_prompt)
        reject_order("a tool's result needs a second round");
      rounds_.push_back({.results = std::move(written)});
    }
    results_.clear();
  }

  /// Results that follow a user's message go into its query, as if they opened another turn.
  void add_unasked(const ToolStyle::Results& results) {
    const char* const cause = "a tool's result follows a user's message";
    if (!settings_.swift.allows_tool_result_after_user) reject_order(cause);
    Data& query = rounds_.back().query;
    const auto append = [&](const Data& text) { query = jinja::concatenate(arena_, query, text); };
    if (const Step& step = definition_.steps.unasked_results; step && !tools_.is_built_in())
      return append(step.run(scope_, {{"results", jinja::list(arena_, results_)}}));
    if (!results.as_query) reject_order(cause);
    const Pieces none;
    for (const Pieces* pieces :
         {definition_.chat_sep ? &*definition_.chat_sep : &none, &definition_.prompt}) {
      for (const Piece& piece : *pieces) {
        if (!piece.ids.empty()) reject_order(cause);
        if (piece.has(Slot::system)) continue;
        for (const auto& [text, slot] : piece.segments) {
          append(jinja::string(text));
          if (slot == Slot::query) return append(results.texts[0]);
          if (slot == Slot::none) continue;
          const std::size_t round = definition_.chat_sep ? rounds_.size() - 1 : 0;
          append(
              jinja::string(arena_.copy(std::string_view(std::to_string(round + (slot == Slot::round1))))));
        }
      }
    }
  }

  const RowRequest& request_;
  const Settings& settings_;
  const Definition& definition_;
  const StepScope& scope_;
  Arena& arena_;
  ToolWriter tools_;
  std::vector<LeftOut>& left_out_;
  /// The position of the message that is being added.
  std::size_t position_ = 0;
  Dialogue dialogue_;
  std::vector<Round>& rounds_ = dialogue_.rounds;
  /// Consecutive calls and results are gathered here, and written together.
  std::vector<ToolCall> calls_;
  Training calls_training_;
  std::size_t calls_position_ = 0;
  std::vector<Data> results_;
  /// All calls of the latest round that has any, and the count of rounds up to it.
  std::vector<ToolCall> round_calls_;
  std::size_t calls_round_ = 0;
};

}  // namespace

Dialogue arrange(const RowRequest& request, const Settings& settings, const StepScope& scope,
                 std::vector<LeftOut>& left_out) {
  return Arranger(request, settings, scope, left_out).arrange();
}

}  // namespace tokenmill::chat::named
