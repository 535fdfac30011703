#include "curation/filter/verdict.h"

#include <fmt/format.h>

#include <cmath>
#include <utility>

namespace tokenmill::filter {

std::string_view Verdict::judge(std::string_view text) {
  if (settings_.sets.empty()) return text;
  reason_ = {};
  script_ = Script::latin;
  scores_.fill(NAN);
  if (strip_front(text).empty()) {
    fail("empty", "it has nothing but white space");
    return text;
  }
  constexpr std::array kSteps{&Verdict::gopher_repetition, &Verdict::gopher_quality, &Verdict::c4,
                              &Verdict::fineweb};
  Document document(text);
  script_ = document.script();
  for (const RuleSet set : settings_.sets) {
    (this->*kSteps[static_cast<std::size_t>(set)])(document);
    if (has_ended()) break;
  }
  return document.text();
}

bool Verdict::ends_with(Score score, double value) {
  const auto index = static_cast<std::size_t>(score);
  scores_[index] = static_cast<float>(value);
  const bool is_below = value < min_of(score);
  if (is_below || value > max_of(score)) {
    const Rule& rule = kRules[index];
    fail(is_below ? rule.min.reason : rule.max.reason,
         fmt::format("{} is {:.{}g}, {} {}", rule.name, value, value < 1000 ? 4 : 10,
                     is_below ? "below" : "above", is_below ? min_of(score) : max_of(score)));
  }
  return has_ended();
}

void Verdict::fail(std::string_view reason, std::string cause) {
  if (!reason_.empty()) return;
  reason_ = reason;
  cause_ = std::move(cause);
}

}  // namespace tokenmill::filter
