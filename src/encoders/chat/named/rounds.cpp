#include "encoders/chat/named/rounds.h"

#include <algorithm>

#include "base/printable.h"
#include "jinja/printing.h"
#include "jinja/strings.h"
#include "records/record.h"

namespace tokenmill::chat::named {
namespace {

class Arranger {
 public:
  Arranger(const RowRequest& request, const Settings& settings, Arena& arena, Notes& notes)
      : request_(request),
        settings_(settings),
        definition_(settings.definition),
        arena_(arena),
        notes_(notes) {}

  Dialogue arrange() && {
    std::span<const Message> messages =
        std::span(request_.conversation.messages).first(request_.weights.size());
    if (messages[0].role == Role::system) {
      dialogue_.system = text_of(messages[0]);
      messages = messages.subspan(1);
    } else if (request_.conversation.has_empty_system) {
      if (definition_.takes_system()) dialogue_.system = jinja::string("");
    } else if (definition_.default_system) {
      dialogue_.system = jinja::string(*definition_.default_system);
    }
    if (messages.empty()) throw BadRecord("no_conversation", "the conversation has only a system message");
    rounds_.reserve(messages.size() / 2 + 1);
    for (const Message& message : messages) add(message, &message == &messages.back());
    end_calls();
    end_results();
    if (const Data& tools = request_.conversation.tools; jinja::is_true(tools))
      style().offer(arena_, tools.list(), dialogue_.system, rounds_[0].query);
    if (dialogue_.system.is_given() && !definition_.takes_system()) {
      throw BadRecord("system_unsupported",
                      "the chat template " + quote(settings_.name) + " has no place for a system text");
    }
    return std::move(dialogue_);
  }

 private:
  const ToolStyle& style() const {
    if (settings_.version < Version::v3_10_0) {
      throw BadRecord("tools_unsupported",
                      "the conversation has tools, which tokenmill cannot write as that ms-swift version did",
                      "Choose a later one, such as --swift-version 3.10.0");
    }
    return ToolStyle::of(definition_);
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

  void add(const Message& message, bool is_last) {
    if (message.role == Role::system) reject_order("a system message comes after the start");
    if (message.role != Role::tool) end_results();
    if (message.role == Role::assistant) return add_answer(message, is_last);
    end_calls();
    if (message.role == Role::tool) return results_.push_back(text_of(message));
    if (rounds_.empty() || !rounds_.back().answer.empty()) {
      dialogue_.last_question = rounds_.size();
      rounds_.push_back({.query = text_of(message)});
    } else if (rounds_.back().is_from_user()) {
      rounds_.back().query = jinja::concatenate(arena_, rounds_.back().query, text_of(message));
    } else {
      reject_order("a user's message follows a tool's result");
    }
  }

  void add_answer(const Message& message, bool is_last) {
    if (rounds_.empty()) rounds_.emplace_back();
    const Training forced = settings_.trains_one_answer && !is_last ? Training{false} : Training();
    const Data text = text_of(message);
    const Data& calls = message.fields["tool_calls"];
    if (text.size != 0 || !jinja::is_true(calls) ||
        (message.later_calls && message.later_calls->follow_text)) {
      end_calls();
      add_part({text, forced.or_else(message.training)});
    }
    if (std::ranges::any_of(kReasoningKeys, [&](auto key) { return jinja::is_true(message.fields[key]); }))
      notes_.add("reasoning_left_out");
    if (!jinja::is_true(calls)) return;
    calls_training_ = calls_training_.or_else(forced).or_else(message.calls_training());
    for (const Data& call : calls.list()) {
      const Data& function = call["function"].is(Kind::dict) ? call["function"] : call;
      const Data& arguments = is_set(function["arguments"]) ? function["arguments"] : function["parameters"];
      calls_.push_back({function["name"], is_set(arguments) ? arguments : jinja::dict(arena_, {})});
    }
  }

  void add_part(AnswerPart part) {
    std::vector<AnswerPart>& answer = rounds_.back().answer;
    if (settings_.version == Version::v4_5_2) return answer.push_back(part);
    // Earlier versions join the messages first, and know fewer of their keys.
    if (!answer.empty()) {
      answer[0].text = jinja::concatenate(arena_, answer[0].text, part.text);
      return;
    }
    const bool knows_loss = settings_.version == Version::v3_10_0 && calls_.empty();
    answer.push_back(
        {part.text, knows_loss || settings_.trains_one_answer ? Training{part.training.loss} : Training()});
  }

  void end_calls() {
    if (calls_.empty()) return;
    add_part({style().write_calls(arena_, calls_), std::exchange(calls_training_, {})});
    calls_.clear();
  }

  void end_results() {
    if (results_.empty()) return;
    if (rounds_.empty()) reject_order("a tool's result comes first");
    ToolStyle::Results written = style().write_results(arena_, results_);
    std::vector<AnswerPart>& answer = rounds_.back().answer;
    if (answer.empty()) {
      add_unasked(written);
    } else {
      if (answer.size() == 1) {
        std::vector<Data> observations = write_observations(arena_, results_, answer[0].text);
        if (!observations.empty()) written = {std::move(observations)};
      }
      if (written.as_query && !definition_.chat_sep) reject_order("a tool's result needs a second round");
      rounds_.push_back({.results = std::move(written)});
    }
    results_.clear();
  }

  /// Results that follow a user's message go into its query, as if they opened another turn.
  void add_unasked(const ToolStyle::Results& results) {
    const char* const cause = "a tool's result follows a user's message";
    if (!results.as_query || settings_.version != Version::v4_5_2) reject_order(cause);
    Data& query = rounds_.back().query;
    const auto append = [&](const Data& text) { query = jinja::concatenate(arena_, query, text); };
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
  Arena& arena_;
  Notes& notes_;
  Dialogue dialogue_;
  std::vector<Round>& rounds_ = dialogue_.rounds;
  /// Consecutive calls and results are gathered here, and written together.
  std::vector<ToolCall> calls_;
  Training calls_training_;
  std::vector<Data> results_;
};

}  // namespace

Dialogue arrange(const RowRequest& request, const Settings& settings, Arena& arena, Notes& notes) {
  return Arranger(request, settings, arena, notes).arrange();
}

}  // namespace tokenmill::chat::named
