#include "encoders/chat/named/weighing.h"

#include <algorithm>
#include <span>
#include <stdexcept>

#include "base/printable.h"
#include "base/text.h"
#include "jinja/strings.h"

namespace tokenmill::chat::named {
namespace {

struct Keyword {
  std::string_view text;
  float weight;
  /// The loss weight of the text from this keyword to the next.
  float weight_after;
};

constexpr Keyword kAlphaUmi[] = {{"Action:", 2, 2},       {"Action Input:", 2, 2}, {"Thought:", 1, 1},
                                 {"Final Answer:", 1, 1}, {"Observation:", 2, 0},  {"Next:", 2, 2}};
constexpr std::span<const Keyword> kReact = std::span(kAlphaUmi).first(5);
constexpr Keyword kQwenAgent[] = {
    {"✿FUNCTION✿:", 2, 2}, {"✿ARGS✿:", 2, 2}, {"✿RETURN✿:", 1, 1}, {"✿RESULT✿:", 2, 0}};

void divide_at_keywords(std::span<const Keyword> keywords, std::string_view text, Weighing::Take take) {
  float weight = 1;
  std::size_t done = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    for (const Keyword& keyword : keywords) {
      if (text[at] != keyword.text[0] || !text.substr(at).starts_with(keyword.text)) continue;
      take(text.substr(done, at - done), weight);
      take(text.substr(at, keyword.text.size()), keyword.weight);
      weight = keyword.weight_after;
      done = at + keyword.text.size();
      at = done - 1;
      break;
    }
  }
  take(text.substr(done), weight);
}

void divide_at_calls(std::string_view text, Weighing::Take take) {
  constexpr std::string_view kOpen = "<tool_call>";
  constexpr std::string_view kClose = "</tool_call>";
  for (std::size_t open = text.find(kOpen); open != text.npos; open = text.find(kOpen)) {
    const std::size_t close = text.find(kClose, open + kOpen.size() + 1);
    if (close == text.npos) break;
    take(text.substr(0, open), 1);
    take(text.substr(open, close + kClose.size() - open), 2);
    text.remove_prefix(close + kClose.size());
  }
  take(text, 1);
}

bool skip(std::string_view& text, std::string_view start) {
  if (!text.starts_with(start)) return false;
  text.remove_prefix(start.size());
  return true;
}

/// The text after an empty reasoning block such as <think></think>, or all of it if there is none.
std::string_view after_empty_thought(std::string_view text) {
  constexpr std::string_view kSeed =
      "<seed:think><seed:cot_budget_reflect>The current thinking budget is 0, so I will directly start "
      "answering the question.</seed:cot_budget_reflect>\n</seed:think>";
  std::string_view rest = text;
  if (skip(rest, "<|channel>thought\n<channel|>")) return rest;
  if (skip(rest, kSeed) || skip(rest, "</mm:think>")) return jinja::strip_spaces(rest, jinja::kLeft);
  if (skip(rest, "<think>")) rest = jinja::strip_spaces(rest, jinja::kLeft);
  return skip(rest, "</think>") ? jinja::strip_spaces(rest, jinja::kLeft) : text;
}

std::string_view after_think_tag(std::string_view text) {
  if (skip(text, "<think>")) skip(text, "\n");
  return text;
}

template <std::string_view (*After)(std::string_view)>
void ignore_start(std::string_view text, Weighing::Take take) {
  const std::string_view rest = After(text);
  const std::size_t start = text.size() - rest.size();
  take(text.substr(0, start), 0);
  // As in ms-swift, a rest that starts in the same way is ignored as a whole.
  take(text.substr(start), After(rest).size() == rest.size() ? 1 : 0);
}

}  // namespace

struct Weighing::Rule {
  std::string_view name;
  bool is_binary;
  void (*divide)(std::string_view, Take);
};

Weighing::Weighing(const std::vector<std::string>& names) {
  static constexpr Rule kRules[] = {
      {"ignore_empty_think", true, ignore_start<after_empty_thought>},
      {"ignore_think_prefix", true, ignore_start<after_think_tag>},
      {"hermes", false, divide_at_calls},
      {"react", false, [](std::string_view text, Take take) { divide_at_keywords(kReact, text, take); }},
      {"alpha_umi", false,
       [](std::string_view text, Take take) { divide_at_keywords(kAlphaUmi, text, take); }},
      {"qwen", false, [](std::string_view text, Take take) { divide_at_keywords(kQwenAgent, text, take); }}};
  for (const std::string& name : names) {
    const Rule* rule = std::ranges::find(kRules, name, &Rule::name);
    if (rule == std::end(kRules)) {
      std::vector<std::string> known;
      for (const Rule& one : kRules) known.emplace_back(one.name);
      throw std::invalid_argument("there is no rule " + quote(name) + " for ‹--weigh›; the rules are " +
                                  quote_list(known));
    }
    if (std::ranges::count(rules_, rule) != 0)
      throw std::invalid_argument("the rule " + name + " comes twice in ‹--weigh›");
    rules_.push_back(rule);
  }
}

bool Weighing::is_binary() const { return std::ranges::all_of(rules_, &Rule::is_binary); }

void Weighing::divide(std::string_view text, float weight, std::size_t rule, Take take) const {
  if (rule == rules_.size()) return take(text, weight);
  rules_[rule]->divide(text,
                       [&](std::string_view part, float own) { divide(part, weight * own, rule + 1, take); });
}

}  // namespace tokenmill::chat::named
