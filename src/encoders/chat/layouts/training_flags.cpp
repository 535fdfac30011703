#include "encoders/chat/layouts/training_flags.h"

#include <algorithm>
#include <limits>

#include "base/printable.h"
#include "encoders/chat/layouts/spellings.h"
#include "encoders/chat/layouts/values.h"
#include "jinja/strings.h"
#include "records/record.h"

namespace tokenmill::chat {
namespace {

std::optional<bool> switch_of(const Data& item, std::string_view key) {
  const Data& value = item[key];
  if (!is_set(value)) return std::nullopt;
  if (!value.is_whole() && !(value.is(Kind::real) && (value.real == 0 || value.real == 1)))
    reject_type("a message's " + quote(key), value, "true or false");
  return jinja::is_true(value);
}

}  // namespace

bool is_training_key(std::string_view key) {
  return std::ranges::any_of(
      std::initializer_list<Keys>{kSwitchKeys, kMaskKeys, kScaleKeys, kSpanKeys, kReasoningSpanKeys},
      [&](Keys keys) { return std::ranges::count(keys, key) != 0; });
}

Training training_of(const Data& item, bool is_replica) {
  Training training;
  for (const std::string_view key : Keys(kSwitchKeys).first(is_replica ? 1 : std::size(kSwitchKeys))) {
    if (const std::optional<bool> is_on = switch_of(item, key))
      training.loss = *is_on && training.loss != false;
  }
  // torchtune writes "masked": false by default, so that asks for nothing.
  for (const std::string_view key : kMaskKeys) {
    if (!is_replica && switch_of(item, key) == true) training.loss = false;
  }
  for (const std::string_view key : kScaleKeys) {
    const Data& scale = item[key];
    if (!is_set(scale)) continue;
    if (!scale.is_number() || !(scale.number() >= 0 && scale.number() <= std::numeric_limits<float>::max()))
      throw BadRecord("wrong_type", "a message's " + quote(key) + " is not a number from 0 up");
    if (training.scale.value_or(1) != 0) training.scale = static_cast<float>(scale.number());
  }
  return training;
}

Data text_part(Arena& arena, const Data& text, bool is_trained) {
  const Data part = jinja::dict(arena, {{"type", jinja::string("text")}, {"text", text}});
  return is_trained ? part : jinja::with_member(arena, part, kUntrainedPart, jinja::boolean(true));
}

Data parts_by_spans(Arena& arena, const Data& text, const Data& spans) {
  std::string_view rest = need(Kind::string, "a text with ranges to train", text).text();
  std::vector<std::pair<std::int64_t, std::int64_t>> trained;
  for (const Data& span : need(Kind::list, "a message's ranges to train", spans).list()) {
    const Data& first = span["begin_offset"];
    const Data& last = span["end_offset"];
    if (!first.is(Kind::integer) || !last.is(Kind::integer) || first.integer < 0 ||
        last.integer < first.integer) {
      throw BadRecord(
          "wrong_type",
          R"(a range to train needs a "begin_offset" from 0 up, and an "end_offset" that is not below it)");
    }
    const std::optional<bool> is_on = switch_of(span, "train");
    if (!is_on) throw BadRecord("wrong_type", R"(a range to train has no "train")");
    if (*is_on) trained.emplace_back(first.integer, std::min<std::int64_t>(last.integer, text.size) + 1);
  }
  std::ranges::sort(trained);
  std::vector<Data> parts;
  std::int64_t done = 0;
  const auto add_up_to = [&](std::int64_t end, bool is_trained) {
    if (end <= done || rest.empty()) return;
    const std::size_t size = jinja::offset_of_character(rest, static_cast<std::size_t>(end - done));
    parts.push_back(text_part(arena, jinja::string(rest.substr(0, size)), is_trained));
    rest.remove_prefix(size);
    done = end;
  };
  for (const auto& [begin, end] : trained) {
    add_up_to(begin, false);
    add_up_to(end, true);
  }
  add_up_to(std::numeric_limits<std::int64_t>::max(), false);
  return parts.empty() ? text : jinja::list(arena, parts);
}

}  // namespace tokenmill::chat
