#include "encoders/chat/named/draft.h"

#include <algorithm>

#include "base/scratch.h"
#include "encoders/chat/media/tag_writer.h"

namespace tokenmill::chat::named {
namespace {

/// Calls `take` with the record's bytes within a range, counted from its start.
void for_data_in(const Draft& draft, Range range, FunctionRef<void(Range)> take) {
  const std::vector<jinja::Mark>& marks = draft.written.marks;
  for (auto mark = std::ranges::upper_bound(marks, range.begin, {}, &jinja::Mark::end);
       mark != marks.end() && mark->begin < range.end; ++mark) {
    take({std::max<std::size_t>(mark->begin, range.begin) - range.begin,
          std::min<std::size_t>(mark->end, range.end) - range.begin});
  }
}

/// `part` lies within the text of `from`.
void copy_text(const Draft& from, std::string_view part, Draft& to) {
  const auto begin = static_cast<std::size_t>(part.data() - from.written.text.data());
  const std::size_t size = to.written.text.size();
  for_data_in(from, {begin, begin + part.size()}, [&](Range data) {
    to.written.marks.push_back(
        {jinja::checked_size(size + data.begin), jinja::checked_size(size + data.end), 0});
  });
  to.written.text += part;
}

}  // namespace

Draft without_newlines(const Draft& draft, const NewlineRule& rule) {
  Draft result;
  const std::vector<Draft::Stretch>& stretches = draft.stretches;
  const auto text_of = [&](std::size_t i) {
    const std::size_t begin = i == 0 ? 0 : stretches[i - 1].end;
    return std::string_view(draft.written.text).substr(begin, stretches[i].end - begin);
  };
  for (std::size_t i = 0; i < stretches.size(); ++i) {
    std::string_view text = text_of(i);
    if (std::ranges::any_of(rule.after, [&](const std::string& end) { return text.ends_with(end); }) &&
        (i + 1 == stretches.size() || text_of(i + 1).find(rule.before) != text.npos))
      text.remove_suffix(1);
    copy_text(draft, text, result);
    result.stretches.push_back({result.written.text.size(), stretches[i].weight, stretches[i].ids});
  }
  return result;
}

Draft with_media_written(const Draft& draft, const Conversation& conversation, bool has_marks) {
  Draft result;
  std::string& text = result.written.text;
  const std::string_view given = draft.written.text;
  TagWriter writer(conversation);
  std::size_t begin = 0;
  for (const Draft::Stretch& stretch : draft.stretches) {
    if (!stretch.ids.empty()) result.stretches.push_back({text.size(), stretch.weight, stretch.ids});
    writer.write(
        given.substr(begin, stretch.end - begin), [&](TagWriter::Piece piece, std::string_view part) {
          if (piece == TagWriter::Piece::mark && !has_marks) return;
          if (piece == TagWriter::Piece::text) {
            copy_text(draft, part, result);
          } else {
            text += part;
          }
          result.stretches.push_back({text.size(), piece == TagWriter::Piece::text ? stretch.weight : 0,
                                      std::span(&kMediaMark, piece == TagWriter::Piece::mark ? 1 : 0)});
        });
    begin = stretch.end;
  }
  return result;
}

bool DraftEncoder::survey_data(const Draft& draft, Notes& notes) const {
  const AddedTokens& added = tokenizer_.engine().added_tokens();
  const std::string_view text = draft.written.text;
  const std::vector<jinja::Mark>& marks = draft.written.marks;
  bool spells_control = false;
  std::size_t count = 0;
  for (auto mark = marks.begin(); mark != marks.end(); ++mark) {
    // Two messages that are joined may spell a token between them.
    const std::size_t begin = mark->begin;
    while (std::next(mark) != marks.end() && std::next(mark)->begin == mark->end) ++mark;
    for (const AddedTokens::Round round : {AddedTokens::Round::raw, AddedTokens::Round::normalized}) {
      if (!added.has_any(round) || begin == mark->end) continue;
      added.split(
          round, Text{text.substr(begin, mark->end - begin)}, false, [](const Text&) {},
          [&](const AddedTokens::Entry& entry, const Text&) {
            spells_control |= control_.has(entry.id);
            count += entry.is_special && !control_.has(entry.id) ? 1 : 0;
          });
    }
  }
  notes.add("special_tokens_in_text", count);
  return spells_control;
}

std::vector<TokenId> DraftEncoder::encode_plainly(const Draft& draft, Range run) const {
  TracedChat chat;
  chat.text = draft.written.text.substr(run.begin, run.end - run.begin);
  for_data_in(draft, run, [&](Range data) { chat.data.push_back(data); });
  std::call_once(placer_made_, [this] { placer_.emplace(tokenizer_, control_); });
  return placer_->encode(chat).ids;
}

Row DraftEncoder::encode(const Draft& draft) const {
  const std::string_view text = draft.written.text;
  const std::vector<Draft::Stretch>& stretches = draft.stretches;
  Row row;
  row.text_bytes = text.size();
  const bool spells_control = survey_data(draft, row.notes);
  Scratch<TokenId> ids;
  Scratch<float> weights;
  std::size_t begin = 0;
  for (auto stretch = stretches.begin(); stretch != stretches.end(); ++stretch) {
    const auto next = std::next(stretch);
    if (!stretch->ids.empty()) {
      ids->append(stretch->ids);
    } else if (next != stretches.end() && next->ids.empty() && next->weight == stretch->weight) {
      continue;
    } else if (spells_control) {
      ids->append(encode_plainly(draft, {begin, stretch->end}));
    } else {
      tokenizer_.engine().encode(text.substr(begin, stretch->end - begin), *ids);
    }
    const std::size_t weighed = weights->size();
    weights->resize(ids->size());
    std::fill(weights->begin() + weighed, weights->end(), stretch->weight);
    begin = stretch->end;
  }
  row.ids.assign(ids->begin(), ids->end());
  row.weights.assign(weights->begin(), weights->end());
  return row;
}

}  // namespace tokenmill::chat::named
