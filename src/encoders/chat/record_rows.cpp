// RowMaker::make(): which rows a record gives.

#include <algorithm>

#include "encoders/chat/layouts/values.h"
#include "encoders/chat/media/media_rows.h"
#include "encoders/chat/prefix_rows.h"
#include "encoders/chat/row_maker.h"
#include "encoders/chat/weights.h"
#include "jinja/errors.h"

namespace tokenmill::chat {

class RowMaker::Job {
 public:
  Job(const RowMaker& maker, bool add_generation_prompt, Notes& notes, TakeRows take)
      : maker_(maker),
        options_(maker.options_),
        limit_(maker.limit_),
        is_prompt_(add_generation_prompt),
        notes_(notes),
        take_(take) {}

  std::string_view run(std::span<const Value> values, std::string* file_log) {
    Example example =
        read_example(maker_.table_, values, {options_, *maker_.format_, maker_.losses_, arena_, notes_});
    if (example.segments.is_given()) return make_segments(example.segments);
    if (example.is_desirable == false && !options_.unpaired && !options_.pairs && !example.keeps_label &&
        !is_prompt_)
      return "undesirable";
    maker_.media_.prepare(example.chosen, arena_, file_log);
    if (!options_.pairs && !options_.unpaired) {
      if (example.rejected) notes_.add("rejected_left_out");
      const std::size_t empty_answers = is_prompt_ ? 0 : untrain_empty_answers(example.chosen, options_);
      options_.row_per_answer ? make_answer_rows(example.chosen) : make_whole(example.chosen);
      if (!has_row_) return unwanted_;
      notes_.add("answers_without_row", answers_without_row_);
      notes_.add("empty_answers", empty_answers);
      return {};
    }
    if (example.rejected) {
      maker_.media_.prepare(*example.rejected, arena_, file_log);
      return make_pair(example.chosen, *example.rejected);
    }
    if (options_.pairs)
      throw BadRecord("no_pair", R"(the record has no "rejected" answer)",
                      "Name its field with ‹--rename OLD=rejected›");
    if (!example.is_desirable) {
      throw BadRecord("no_label",
                      R"(the record has no "label" that is true or false, and no "rejected" answer)",
                      "Name its field with ‹--rename OLD=label›");
    }
    Row row;
    if (!make_side(example.chosen, row)) return unwanted_;
    row.is_desirable = *example.is_desirable;
    take_({&row, 1});
    return {};
  }

 private:
  Row encode(const RowRequest& request) const { return maker_.media_.encode(*maker_.format_, request); }

  Row encode_whole(const Conversation& conversation, std::span<const float> weights,
                   bool is_one_of_several = false) const {
    return encode({conversation, weights, frame_weight(options_), is_prompt_, is_one_of_several});
  }

  /// An answer that a row does not train is context, and a template may shorten that as it would at
  /// inference: it may drop the reasoning, and anything if another row has the answer whole.
  void settle_losses(const Conversation& conversation, FunctionRef<bool(std::size_t)> is_trained_here,
                     std::span<const float> all_weights, Row& row) const {
    for (const LeftOut& lost : row.left_out) {
      const bool is_context = lost.message != LeftOut::kNoMessage &&
                              conversation.messages[lost.message].role == Role::assistant &&
                              (is_prompt_ || !is_trained_here(lost.message));
      const bool is_elsewhere = is_context && !is_prompt_ && all_weights[lost.message] > 0;
      if (!(is_context && lost.loss == Loss::reasoning) && !is_elsewhere)
        maker_.losses_.settle(lost, row.notes);
    }
  }

  /// Applies the length limit. Returns false, and sets `unwanted_`, if the row is not to be kept.
  bool finish(Row& row) {
    const bool fits = limit_.fit(row);
    if (!fits || (!is_prompt_ && !has_trained(row))) {
      if (unwanted_ != kTooLong) unwanted_ = fits ? kNothingToTrain : kTooLong;
      return false;
    }
    if (!row.has_stop) row.notes.add("without_stop_token");
    note_media(row, row.notes);
    notes_.add(row.notes);
    return true;
  }

  /// `answers` is how many it trains.
  void hand_over(Row& row, std::size_t answers) {
    bool is_kept = finish(row);
    if (is_kept && limit_.is_exceeded_by(row)) {
      is_kept = limit_.split(row, notes_, take_);
    } else if (is_kept) {
      take_({&row, 1});
    }
    has_row_ |= is_kept;
    if (!is_kept) answers_without_row_ += answers;
  }

  bool make_side(const Conversation& side, Row& row) {
    const std::vector<float> weights = weights_of(side, options_);
    row = encode_whole(side, weights);
    settle_losses(side, [&](std::size_t i) { return weights[i] > 0; }, weights, row);
    return finish(row);
  }

  std::string_view make_pair(Conversation& chosen, Conversation& rejected) {
    if (are_same(chosen, rejected)) return "equal_pair";
    if (!options_.train && !options_.replica) train_after_shared_start(chosen, rejected);
    Row rows[2];
    if (!make_side(chosen, rows[0]) || !make_side(rejected, rows[1])) return unwanted_;
    // A template's trimming or a cut may have taken the only difference.
    if (!options_.replica && rows[0].ids == rows[1].ids && rows[0].media.empty()) return "equal_pair";
    rows[1].is_desirable = false;
    if (options_.pairs) {
      take_(rows);
    } else {
      for (const Row& row : rows) take_({&row, 1});
    }
    return {};
  }

  /// As in axolotl, each is encoded on its own, and spells its own special tokens.
  std::string_view make_segments(const Data& segments) {
    if (options_.pairs || options_.unpaired)
      throw BadRecord("no_pair", "the record has segments, and no preference");
    Row row;
    for (const Data& segment : need(Kind::list, "\"segments\"", segments).list()) {
      const std::string_view text = need(Kind::string, "a segment's text", segment["text"]).text();
      if (!segment["label"].is_whole()) reject_type("a segment's label", segment["label"], "true or false");
      std::ranges::copy(maker_.tokenizer_.encode(text, false), std::back_inserter(row.ids));
      row.weights.resize(row.ids.size(), jinja::is_true(segment["label"]) ? 1 : frame_weight(options_));
      row.text_bytes += text.size();
    }
    hand_over(row, 0);
    return has_row_ ? "" : unwanted_;
  }

  /// Shortens the conversation to the exchanges from its start that fit, if any do.
  void keep_whole_turns(Conversation& conversation, Row& row) const {
    // A row points to its conversation's media, so each try shortens that one, and not a copy.
    const std::vector<Message> messages = conversation.messages;
    const auto keep = [&](std::size_t count) {
      conversation.messages.assign(messages.data(), messages.data() + count);
    };
    std::vector<std::size_t> counts;
    for (std::size_t count = 1; count < messages.size(); ++count) {
      if (messages[count - 1].role == Role::assistant && messages[count].role == Role::user)
        counts.push_back(count);
    }
    const std::size_t whole = row.ids.size();
    std::size_t kept = messages.size();
    // Each try is rendered anew, since a template may write the last answer unlike the others.
    for (std::size_t low = 0, high = counts.size(); low < high;) {
      const std::size_t middle = (low + high) / 2;
      keep(counts[middle]);
      Row shorter = encode_whole(conversation, weights_of(conversation, options_));
      if (limit_.is_exceeded_by(shorter)) {
        high = middle;
      } else {
        row = std::move(shorter);
        kept = counts[middle];
        low = middle + 1;
      }
    }
    keep(kept);
    if (kept == messages.size()) return;
    notes_.add("cut");
    notes_.add("cut_tokens", whole - row.ids.size());
  }

  /// The trained answers that a row lacks something of, though the template may write them whole at a row's
  /// end.
  std::vector<std::size_t> stripped_answers(const Conversation& conversation,
                                            FunctionRef<bool(std::size_t)> is_trained_here, std::size_t last,
                                            const Row& row) const {
    std::vector<std::size_t> stripped;
    for (const LeftOut& lost : row.left_out) {
      if (lost.message < last && conversation.messages[lost.message].role == Role::assistant &&
          is_trained_here(lost.message) && !maker_.losses_.accepts(lost.loss) && !is_prompt_)
        stripped.push_back(lost.message);
    }
    std::ranges::sort(stripped);
    stripped.erase(std::ranges::unique(stripped).begin(), stripped.end());
    return stripped;
  }

  /// One row that ends with the last of these answers and trains them all, as far as the template allows.
  void make_prefix_row(const Conversation& conversation, std::span<const float> weights, PrefixRows& prefixes,
                       std::vector<std::size_t> answers) {
    const auto is_trained_here = [&](std::size_t i) { return std::ranges::binary_search(answers, i); };
    std::optional<Row> row = prefixes.row_for(answers);
    const std::vector<std::size_t> stripped =
        row ? stripped_answers(conversation, is_trained_here, answers.back(), *row)
            : std::vector<std::size_t>();
    if (!stripped.empty()) {
      for (const std::size_t answer : stripped) make_prefix_row(conversation, weights, prefixes, {answer});
      std::erase_if(answers,
                    [&](std::size_t answer) { return std::ranges::binary_search(stripped, answer); });
      row = prefixes.row_for(answers);
    }
    if (!row) {
      answers_without_row_ += answers.size();
      return;
    }
    settle_losses(conversation, is_trained_here, weights, *row);
    hand_over(*row, answers.size());
  }

  void make_answer_rows(const Conversation& conversation) {
    const std::vector<float> weights = weights_of(conversation, options_);
    const auto encode_one = [this](const RowRequest& request) { return encode(request); };
    PrefixRows prefixes(conversation, weights, limit_, encode_one);
    for (std::size_t i = 0; i < weights.size(); ++i) {
      if (weights[i] != 0) make_prefix_row(conversation, weights, prefixes, {i});
    }
  }

  /// One row, unless the template strips earlier answers. Those of each round then get a row that ends with
  /// them.
  void make_whole(Conversation& conversation) {
    std::vector<float> all = weights_of(conversation, options_);
    Row row = encode_whole(conversation, all);
    if (limit_.policy == ChatOptions::TooLong::turns && limit_.is_exceeded_by(row)) {
      keep_whole_turns(conversation, row);
      all = weights_of(conversation, options_);
    }
    const std::vector<Message>& messages = conversation.messages;
    const std::vector<std::size_t> stripped =
        stripped_answers(conversation, [&](std::size_t i) { return all[i] > 0; }, all.size() - 1, row);
    std::vector<float> own = all;
    if (!stripped.empty()) {
      const auto encode_one = [this](const RowRequest& request) { return encode(request); };
      PrefixRows prefixes(conversation, all, limit_, encode_one);
      std::vector<std::size_t> round;
      for (std::size_t i = 0; i <= all.size(); ++i) {
        if (!round.empty() && (i == all.size() || messages[i].role == Role::user))
          make_prefix_row(conversation, all, prefixes, std::exchange(round, {}));
        if (!std::ranges::binary_search(stripped, i)) continue;
        round.push_back(i);
        own[i] = 0;
      }
      notes_.add("answers_with_own_row", stripped.size());
      row = encode_whole(conversation, own, true);
    }
    settle_losses(conversation, [&](std::size_t i) { return own[i] > 0; }, all, row);
    std::size_t answers = 0;
    for (std::size_t i = 0; i < own.size(); ++i)
      answers += messages[i].role == Role::assistant && own[i] > 0 ? 1 : 0;
    hand_over(row, answers);
  }

  const RowMaker& maker_;
  const ChatOptions& options_;
  const LengthLimit& limit_;
  /// Whether the row is to end with a generation prompt.
  bool is_prompt_;
  Notes& notes_;
  TakeRows take_;
  Arena arena_;
  bool has_row_ = false;
  std::string_view unwanted_ = kNothingToTrain;
  std::size_t answers_without_row_ = 0;
};

std::string_view RowMaker::make(std::span<const Value> values, bool add_generation_prompt, Notes& notes,
                                TakeRows take, std::string* file_log) const try {
  return Job(*this, add_generation_prompt, notes, take).run(values, file_log);
} catch (const jinja::Unsupported& lack) {
  throw BadRecord("malformed_chat", std::string("the record calls for ") + lack.what());
}

}  // namespace tokenmill::chat
