#include "encoders/prompt/slot_template.h"

#include <algorithm>

#include "base/scratch.h"
#include "tokenizer/engine.h"

namespace tokenmill {

SlotTemplate::SlotTemplate(std::string_view format, Tokenizer tokenizer, Variables& variables)
    : tokenizer_(std::move(tokenizer)), slots_(tokenizer_) {
  for (std::size_t skipped = 0;; skipped = 1) {
    const std::size_t slot = find_task_token(format);
    std::string source = std::string(skipped != 0 ? kPromptToken : "").append(format.substr(0, slot));
    const std::size_t at_end = slot != format.npos && slots_take_whitespace(tokenizer_) ? 1 : 0;
    if (at_end != 0) source += kPromptToken;
    PromptFormat parsed(source, variables);
    std::string bare;
    for (const PromptFormat::Part& part : parsed.parts()) bare += part.literal;
    Buffer<TokenId> ids;
    const std::size_t special_count = tokenizer_.engine().encode(bare, ids);
    ids.resize(ids.size() - at_end);
    bare_ids_.insert(bare_ids_.end(), ids.begin() + skipped, ids.end());
    if (parsed.is_constant()) {
      tail_.insert(tail_.end(), ids.begin() + skipped, ids.end());
    } else {
      stretches_.push_back(
          {std::exchange(tail_, {}), std::move(source), std::move(parsed), skipped, at_end, special_count});
    }
    if (slot == format.npos) return;
    tail_.push_back(tokenizer_.token_to_id(format.substr(slot, kPromptToken.size())).value());
    bare_ids_.push_back(tail_.back());
    format.remove_prefix(slot + kPromptToken.size());
  }
}

std::span<const TokenId> SlotTemplate::ids_of(const Stretch& stretch, Example& example,
                                              Encoded& shared) const {
  const auto ids_at = [&](Span span) {
    return shared.ids_.span().subspan(span.begin, span.end - span.begin);
  };
  for (const auto& [source, span] : shared.by_format_) {
    if (source == stretch.source) return ids_at(span);
  }
  Scratch<char> text;
  const std::size_t begin = shared.ids_.size() + stretch.skipped;
  const std::size_t special_count =
      tokenizer_.engine().encode(stretch.format.fill(example, *text), shared.ids_);
  example.tally.special_tokens += special_count - std::min(special_count, stretch.special_count);
  const Span span{begin, shared.ids_.size() - stretch.skipped_at_end};
  slots_.check_absent(ids_at(span));
  shared.by_format_.emplace_back(stretch.source, span);
  return ids_at(span);
}

void SlotTemplate::encode(Example& example, Encoded& shared, Buffer<TokenId>& ids) const {
  for (const Stretch& stretch : stretches_) {
    ids.append(stretch.before);
    ids.append(ids_of(stretch, example, shared));
  }
  ids.append(tail_);
}

std::vector<Span> SlotTemplate::locate_fields(Example& example, Encoded& shared) const {
  std::vector<Span> fields;
  std::size_t start = 0;
  Scratch<char> text;
  Scratch<TokenId> so_far;
  for (const Stretch& stretch : stretches_) {
    start += stretch.before.size();
    const std::span<const TokenId> whole = ids_of(stretch, example, shared);
    // The tokens that end by a place in the text are those that the text up to there has too. Asking for
    // offsets instead would take the tokenizer's slow path.
    std::size_t settled = 0;
    const auto go_past = [&](std::string_view more) {
      text->append(more);
      so_far->clear();
      tokenizer_.engine().encode(text->view(), *so_far);
      const auto differing = std::ranges::mismatch(whole, so_far->span().subspan(stretch.skipped)).in1;
      settled = std::max(settled, static_cast<std::size_t>(differing - whole.begin()));
      return start + settled;
    };
    text->clear();
    for (const auto& [literal, variable] : stretch.format.parts()) {
      if (variable) fields.push_back({go_past(literal), go_past(example.text(*variable))});
    }
    start += whole.size();
  }
  return fields;
}

}  // namespace tokenmill
