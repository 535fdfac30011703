#include "curation/filter/verdict.h"

#include <cmath>
#include <cstdio>
#include <utility>

namespace tokenmill::filter {

std::string_view Verdict::judge(std::string_view text) {
  reason_ = {};
  scores_.fill(NAN);
  if (strip_front(text).empty() && !settings_.sets.empty()) {
    fail("empty", "");
    return text;
  }
  constexpr std::array kSteps{&Verdict::gopher_repetition, &Verdict::gopher_quality, &Verdict::c4,
                              &Verdict::fineweb};
  Document document(text);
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
    char figures[80];
    std::snprintf(figures, sizeof figures, " is %.*g, %s %g", value < 1000 ? 4 : 10, value,
                  is_below ? "below" : "above", is_below ? min_of(score) : max_of(score));
    fail(is_below ? rule.min.reason : rule.max.reason, std::string(rule.name) + figures);
  }
  return has_ended();
}

void Verdict::fail(std::string_view reason, std::string cause) {
  if (!reason_.empty()) return;
  reason_ = reason;
  cause_ = std::move(cause);
}

}  // namespace tokenmill::filter
