#include "encoders/chat/labels/answers.h"

#include <algorithm>

#include "base/printable.h"
#include "encoders/chat/labels/openings.h"

namespace tokenmill::chat {
namespace {

using Run = TracedChat::Run;
using After = Openings::After;

class AnswerFinder {
 public:
  AnswerFinder(const RenderRequest& request, const TracedChat& chat, const StopTokens& stops)
      : chat_(chat), probes_(request), endings_(chat, probes_, stops), openings_(chat, probes_, endings_) {}

  std::vector<Answer> run() && {
    check_order();
    for (std::size_t i = 0; i < chat_.runs.size(); ++i) {
      const Run& run = chat_.runs[i];
      if (run.speaker == Role::assistant) add_answer(i);
      if (run.speaker != Role::system) last_turn_ = &run;
    }
    return std::move(answers_);
  }

 private:
  /// A template may move system texts anywhere, and results into the answer that called for them.
  void check_order() const {
    std::vector<bool> is_seen(probes_.record().messages.size());
    const Run* answer = nullptr;
    bool is_open = false;
    for (const Run& run : chat_.runs) {
      if (run.speaker == Role::system) {
        is_open = false;
        continue;
      }
      const bool is_new = !is_seen[run.message];
      is_seen[run.message] = true;
      if (is_new && answer != nullptr && run.message < answer->message)
        refuse_labels(answer->message, "mixes it with another message");
      if (run.speaker == Role::assistant) {
        if (!is_new && (!is_open || answer == nullptr || answer->message != run.message))
          refuse_labels(run.message, "writes another message inside it");
        answer = &run;
      }
      is_open = run.speaker == Role::assistant || (is_open && run.speaker == Role::tool);
    }
  }

  Openings::Place place_of(std::size_t position) const {
    const Run& run = chat_.runs[position];
    const std::size_t after_run = position == 0 ? 0 : chat_.runs[position - 1].range.end;
    const std::size_t from = std::max(after_run, answers_.empty() ? 0 : answers_.back().range.end);
    Openings::Place place{
        {std::min(from, run.range.begin), run.range.begin}, After::other, run.message, run.message};
    if (last_turn_ == nullptr || last_turn_->speaker == Role::assistant ||
        last_turn_->message + 1 < run.message)
      return place;
    place.after = last_turn_->speaker == Role::user ? After::question : After::result;
    place.context_end = last_turn_->message + 1;
    return place;
  }

  void add_answer(std::size_t position) {
    const Run& run = chat_.runs[position];
    const std::size_t begin = std::min(openings_.find(place_of(position)), run.range.end);
    Ending ending = endings_.find(position);
    if (ending.stop == Ending::Stop::missing) {
      // Some templates join answers that follow each other.
      const bool goes_on =
          position + 1 < chat_.runs.size() && chat_.runs[position + 1].speaker == Role::assistant;
      if (!goes_on) refuse_labels(run.message, "does not end it with " + quote(ending.token));
      ending.stop = Ending::Stop::none;
    }
    answers_.push_back({run.message, {begin, run.range.end + ending.size}, std::move(ending)});
  }

  const TracedChat& chat_;
  Probes probes_;
  Endings endings_;
  Openings openings_;
  std::vector<Answer> answers_;
  /// The last run so far that is no system text.
  const Run* last_turn_ = nullptr;
};

}  // namespace

std::vector<Answer> find_answers(const RenderRequest& request, const TracedChat& chat,
                                 const StopTokens& stops) {
  return AnswerFinder(request, chat, stops).run();
}

}  // namespace tokenmill::chat
