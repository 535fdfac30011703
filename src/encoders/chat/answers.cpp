#include "encoders/chat/answers.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/printable.h"
#include "records/record.h"

namespace tokenmill::chat {
namespace {

constexpr std::size_t kNowhere = std::string_view::npos;

class AnswerFinder {
 public:
  AnswerFinder(const TracedChat& chat, std::span<const Message> messages, const TurnSyntax& syntax,
               std::span<const std::string> end_of_turn)
      : chat_(chat), messages_(messages), syntax_(syntax), end_of_turn_(end_of_turn) {}

  std::vector<Answer> run() {
    for (; index_ < messages_.size(); ++index_) {
      const Range& core = chat_.places[index_].core;
      if (messages_[index_].role == Role::assistant) {
        add_answer();
      } else if (messages_[index_].role != Role::system) {
        done_ = std::max(done_, core.end);
      }
    }
    for (index_ = 0; index_ < messages_.size(); ++index_) check_apart();
    return std::move(answers_);
  }

 private:
  [[noreturn]] void refuse(const std::string& cause) const {
    throw BadRecord(
        "labels_unsure",
        fmt::format("cannot tell what to train in message {}: the template {}", index_ + 1, cause),
        "Use a template that suits the data (--chat-template)");
  }

  void add_answer() {
    const TracedChat::Place& place = chat_.places[index_];
    if (place.lost_call) refuse("leaves out a tool call");
    if (place.lost_content && place.core.empty()) refuse("leaves out its text");
    const bool has_core = !place.core.empty();
    if (has_core && place.core.begin < done_) refuse("mixes it with another message");

    const std::size_t from = has_core ? std::max(done_, chat_.previous_data(place.core.begin)) : done_;
    std::size_t begin = has_core ? find_begin({from, place.core.begin}) : find_empty_answer();
    if (begin == kNowhere && std::exchange(goes_on_, false)) begin = from;
    if (begin == kNowhere && !has_core) return;
    if (begin == kNowhere)
      refuse("does not start it with " +
             quote(opening().header.empty() ? opening().whole : opening().header));
    goes_on_ = false;
    Answer answer{index_, {begin, std::max(begin, place.core.end)}, false};
    find_end(answer);
    done_ = answer.range.end;
    answers_.push_back(answer);
  }

  /// It lies somewhere before the next turn that has data, perhaps behind the system text and the tools.
  std::size_t find_empty_answer() {
    const auto is_passed = [this](std::size_t i) {
      return messages_[i].role == Role::system || chat_.places[i].core.empty();
    };
    next_turn_ = std::max(next_turn_, index_);
    while (next_turn_ < messages_.size() && is_passed(next_turn_)) ++next_turn_;
    const std::size_t limit =
        next_turn_ < messages_.size() ? chat_.places[next_turn_].core.begin : chat_.text.size();
    std::size_t from = done_;
    for (auto data = std::ranges::lower_bound(chat_.data, from, {}, &Range::begin);; from = data++->end) {
      const std::size_t end = data == chat_.data.end() ? chat_.text.size() : data->begin;
      if (const std::size_t begin = find_begin({from, end}); begin != kNowhere || end >= limit) return begin;
    }
  }

  const TurnSyntax::Opening& opening() const {
    return index_ != 0 && messages_[index_ - 1].role == Role::tool ? syntax_.after_tool : syntax_.after_user;
  }

  /// `gap` is the template's text before the answer's first data.
  std::size_t find_begin(Range gap) const {
    const std::string_view text = chat_.slice(gap.begin, gap.end);
    const TurnSyntax::Opening& expected = opening();
    const bool follows_prompt = index_ != 0 && messages_[index_ - 1].role != Role::assistant &&
                                !chat_.places[index_ - 1].core.empty() &&
                                chat_.places[index_ - 1].core.end == gap.begin;
    const bool has_core = !chat_.places[index_].core.empty();
    std::size_t end = expected.whole.size();
    if (!follows_prompt || !text.starts_with(expected.whole)) {
      const std::string_view sought =
          expected.header.empty() ? jinja::strip_spaces(expected.whole, jinja::kLeft) : expected.header;
      if (jinja::strip_spaces(sought).empty()) return has_core && !has_calls() ? gap.end : kNowhere;
      // Without a header, this is the end of a prompt, and empty ones may come before the last.
      const std::size_t at = expected.header.empty() && has_core ? text.rfind(sought) : text.find(sought);
      if (at == kNowhere) return kNowhere;
      end = at + sought.size();
    }
    return gap.begin + end + (text.substr(end).starts_with(expected.prefill) ? expected.prefill.size() : 0);
  }

  bool has_calls() const { return jinja::is_true(messages_[index_].fields["tool_calls"]); }

  void find_end(Answer& answer) {
    std::size_t& end = answer.range.end;
    const bool is_last = index_ + 1 == messages_.size();
    const TurnSyntax::Stop& stops = has_calls() ? syntax_.after_call : syntax_.after_text;
    const std::string& expected = is_last ? stops.at_end : stops.inside;
    std::string_view rest = chat_.slice(end, chat_.next_data(end));
    if (!expected.empty()) {
      std::size_t size = kNowhere;
      std::size_t first = kNowhere;
      for (const std::string* stop : {&expected, &syntax_.after_text.inside, &syntax_.after_text.at_end}) {
        const std::size_t at = stop->empty() ? kNowhere : rest.find(*stop);
        if (at < first) size = (first = at) + stop->size();
      }
      // Some templates join answers that follow each other.
      goes_on_ = size == kNowhere && !is_last && messages_[index_ + 1].role == Role::assistant;
      if (goes_on_) return;
      if (size == kNowhere) refuse("does not end it with " + quote(expected));
      end += size;
      rest.remove_prefix(size);
      answer.has_stop = !syntax_.after_text.inside.empty() || !syntax_.after_text.at_end.empty();
    }
    const std::string_view next = jinja::strip_spaces(rest, jinja::kLeft);
    for (const std::string& token : end_of_turn_) {
      if (answer.has_stop || !next.starts_with(token)) continue;
      end += rest.size() - next.size() + token.size();
      answer.has_stop = true;
    }
  }

  void check_apart() const {
    const Range& core = chat_.places[index_].core;
    if (core.empty() || messages_[index_].role == Role::assistant) return;
    for (const std::size_t at : {core.begin, core.end - 1}) {
      const auto answer =
          std::ranges::upper_bound(answers_, at, {}, [](const Answer& one) { return one.range.end; });
      if (answer != answers_.end() && answer->range.begin <= at) refuse("writes it inside an answer");
    }
  }

  const TracedChat& chat_;
  std::span<const Message> messages_;
  const TurnSyntax& syntax_;
  std::span<const std::string> end_of_turn_;
  std::vector<Answer> answers_;
  std::size_t index_ = 0;
  /// No answer starts before this.
  std::size_t done_ = 0;
  std::size_t next_turn_ = 0;
  bool goes_on_ = false;
};

}  // namespace

std::vector<Answer> find_answers(const TracedChat& chat, std::span<const Message> messages,
                                 const TurnSyntax& syntax, std::span<const std::string> end_of_turn) {
  if (!syntax.problem.empty()) {
    throw BadRecord("labels_unsure", "cannot find the answers in this template's text: " + syntax.problem,
                    "Use another template (--chat-template) or --train everything");
  }
  return AnswerFinder(chat, messages, syntax, end_of_turn).run();
}

}  // namespace tokenmill::chat
