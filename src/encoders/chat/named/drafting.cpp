#include "encoders/chat/named/drafting.h"

#include <algorithm>

#include "records/record.h"

namespace tokenmill::chat::named {
namespace {

class Drafter {
 public:
  Drafter(const Dialogue& dialogue, const Settings& settings, const Surroundings& surroundings)
      : dialogue_(dialogue),
        settings_(settings),
        it_(settings.definition),
        surroundings_(surroundings),
        trains_frame_(settings.train == Train::everything) {}

  Draft write(std::vector<LeftOut>& left_out) && {
    const std::vector<Round>& rounds = dialogue_.rounds;
    const std::size_t first = it_.chat_sep ? 0 : rounds.size() - 1;
    reserve();
    add_ids(surroundings_.opening, trains_frame_);
    const bool has_system = dialogue_.system.size != 0;
    add(has_system && !has_slot(it_.prompt, Slot::system) ? *it_.system_prefix : it_.prefix, trains_frame_);
    for (std::size_t i = first; i < rounds.size(); ++i) {
      number_ = i - first;
      add_round(i);
    }
    add_ids(surroundings_.closing, trains_suffix_);
    for (const Round& round : std::span(rounds).first(first))
      left_out.insert(left_out.end(), 1 + round.answer.size(),
                      {Loss::messages, LeftOut::kNoMessage, "all but the last exchange"});
    if (has_system && !wrote_system_)
      left_out.push_back({Loss::messages, LeftOut::kNoMessage, "the system text"});
    return it_.drops_newline.after.empty() ? std::move(draft_) : without_newlines(draft_, it_.drops_newline);
  }

 private:
  void reserve() {
    std::size_t bytes = 512 + dialogue_.system.size;
    for (const Round& round : dialogue_.rounds)
      bytes += 128 + round.query.size + (round.answer.empty() ? 0 : round.answer[0].text.size);
    draft_.written.text.reserve(bytes);
    draft_.written.marks.reserve(1 + 2 * dialogue_.rounds.size());
    draft_.stretches.reserve(2 + 3 * dialogue_.rounds.size());
  }

  static bool has_query(const Round& round) {
    return (round.is_from_user() ? round.query : round.results.texts[0]).size != 0;
  }

  void add_round(std::size_t index) {
    const Round& round = dialogue_.rounds[index];
    const Round* next = index + 1 < dialogue_.rounds.size() ? &round + 1 : nullptr;
    const bool skips_empty = settings_.swift.skips_empty_rounds;
    if (skips_empty && !has_query(round) && (round.answer.empty() || round.answer[0].text.size == 0)) return;
    add_prompt(round, next == nullptr);
    const bool is_last =
        settings_.swift.last_turn_spans_tool_calls ? index >= dialogue_.last_answered : next == nullptr;
    trains_suffix_ = settings_.always_trains_suffix || trains_frame_;
    for (const AnswerPart& part : round.answer) add_answer(part, is_last);
    if (next != nullptr) {
      if (next->is_from_user() && !(skips_empty && next->query.size == 0)) add(*it_.chat_sep, trains_frame_);
    } else if (round.answer.empty()) {
      add_text(jinja::string(surroundings_.response_prefix), trains_frame_);
    } else if (!surroundings_.is_open && surroundings_.closing.empty() && !ends_with_stop(round)) {
      add(it_.suffix, trains_suffix_);
      add_ids(surroundings_.added_stop, trains_suffix_);
    }
  }

  bool ends_with_stop(const Round& round) const {
    const std::string_view text = round.answer.back().text.text();
    return std::ranges::any_of(surroundings_.stop_words,
                               [&](const std::string& word) { return text.ends_with(word); });
  }

  void add_prompt(const Round& round, bool is_last) {
    if (round.results.as_query) {
      if (it_.chat_sep && (has_query(round) || !settings_.swift.skips_empty_rounds))
        add(*it_.chat_sep, trains_frame_);
    } else if (!round.is_from_user()) {
      for (const Data& text : round.results.texts) add_text(text, trains_frame_);
      return;
    }
    query_ = round.is_from_user() ? round.query : round.results.texts[0];
    const bool takes_system = is_last && round.is_from_user() && dialogue_.system.is_given();
    for (const Piece& piece : !round.is_from_user() && it_.tool_prompt ? *it_.tool_prompt : it_.prompt) {
      if (takes_system || !piece.has(Slot::system) || piece.has(Slot::query))
        add(piece, trains_frame_, takes_system);
    }
  }

  void add_answer(const AnswerPart& part, bool is_in_last_round) {
    const bool is_trained = part.training.loss.value_or(settings_.train != Train::last || is_in_last_round);
    trains_suffix_ |= is_trained && part.training.scale != 0;
    if (part.text.size == 0 && settings_.swift.splits_at_empty_answer) return end_stretch(is_trained ? 1 : 0);
    // An empty answer parts no texts, but it does follow the prompt.
    if (part.text.size == 0 && !it_.drops_newline.after.empty() && !draft_.stretches.empty())
      return end_stretch(draft_.stretches.back().weight);
    if (!is_trained || !part.training.scale) return add_text(part.text, is_trained);
    if (!settings_.stores_weights && *part.training.scale != 0 && *part.training.scale != 1)
      throw BadRecord("weighted", "a message has a weight that labels cannot hold",
                      "Pass ‹--loss-scale› to store weights");
    draft_.written.append(part.text);
    if (part.text.size != 0) end_stretch(*part.training.scale);
  }

  void add(const Pieces& pieces, bool is_trained) {
    for (const Piece& piece : pieces) add(piece, is_trained, dialogue_.system.is_given());
  }

  void add(const Piece& piece, bool is_trained, bool takes_system) {
    if (!piece.ids.empty()) return add_ids(piece.ids, is_trained);
    const std::size_t begin = draft_.written.text.size();
    for (const auto& [text, slot] : piece.segments) {
      draft_.written.text += text;
      if (slot == Slot::query) {
        draft_.written.append(query_);
      } else if (slot == Slot::round0 || slot == Slot::round1) {
        draft_.written.text += std::to_string(slot == Slot::round0 ? number_ : number_ + 1);
      } else if (slot == Slot::system && takes_system) {
        draft_.written.append(dialogue_.system);
        wrote_system_ = true;
      }
    }
    weigh(begin, is_trained);
  }

  void add_text(const Data& text, bool is_trained) {
    const std::size_t begin = draft_.written.text.size();
    draft_.written.append(text);
    weigh(begin, is_trained);
  }

  void add_ids(std::span<const TokenId> ids, bool is_trained) {
    if (!ids.empty()) draft_.stretches.push_back({draft_.written.text.size(), is_trained ? 1.0F : 0.0F, ids});
  }

  /// Sets the loss weights of the text written since `begin`.
  void weigh(std::size_t begin, bool is_trained) {
    const std::string_view text = std::string_view(draft_.written.text).substr(begin);
    if (text.empty()) return;
    if (!is_trained) return end_stretch(0);
    settings_.weighing.divide(text, [&](std::string_view part, float weight) {
      begin += part.size();
      if (!part.empty()) draft_.stretches.push_back({begin, weight});
    });
  }

  void end_stretch(float weight) { draft_.stretches.push_back({draft_.written.text.size(), weight}); }

  const Dialogue& dialogue_;
  const Settings& settings_;
  const Definition& it_;
  const Surroundings& surroundings_;
  bool trains_frame_;
  Draft draft_;
  /// The query and the number of the round that is being written.
  Data query_;
  std::size_t number_ = 0;
  bool wrote_system_ = false;
  bool trains_suffix_ = true;
};

}  // namespace

Draft write_draft(const Dialogue& dialogue, const Settings& settings, const Surroundings& surroundings,
                  std::vector<LeftOut>& left_out) {
  return Drafter(dialogue, settings, surroundings).write(left_out);
}

}  // namespace tokenmill::chat::named
