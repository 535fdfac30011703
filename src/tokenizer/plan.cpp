#include "tokenizer/plan.h"

#include <algorithm>

#include "base/utf8.h"
#include "tokenizer/models/bpe.h"
#include "tokenizer/normalizers/edits.h"
#include "tokenizer/scanner/pattern_scanner.h"
#include "tokenizer/scanner/word_scanner.h"

namespace tokenmill {
namespace {

using Behavior = PatternSplitter::Behavior;
using Trait = Splitter::Trait;
using StepSpan = std::span<const Step>;

/// ASCII punctuation, less the three signs that a following mark can turn into a mathematical symbol.
constexpr std::string_view kLoners = R"(!"#$%&'()*+,-./:;?@[\]^_`{|}~)";

Steps copy(StepSpan steps) { return {steps.begin(), steps.end()}; }

bool has_trait(StepSpan steps, std::size_t at, Trait trait) {
  return at < steps.size() && steps[at].splitter && steps[at].splitter->trait() == trait;
}

/// A cached piece doesn't know its place, so no such step can run on a miss.
bool depends_on_place(StepSpan steps) {
  return std::ranges::any_of(steps, [](const Step& step) {
    const auto* prepend = step.as<Prepend>();
    return prepend != nullptr && prepend->conditions().only_at_input_start;
  });
}

/// The regex of a step that makes a piece of each match.
std::string_view isolating_regex(StepSpan steps, std::size_t at) {
  const auto* split = at < steps.size() ? steps[at].as<PatternSplitter>() : nullptr;
  if (split == nullptr) return {};
  const std::string_view regex = split->pattern().regex();
  // A known pattern leaves no gaps, so keeping only its matches is the same.
  const bool keeps_matches =
      split->behavior() == Behavior::removed && split->inverts() && rules_for_pattern(regex);
  return split->behavior() == Behavior::isolated || keeps_matches ? regex : std::string_view();
}

bool plan_patterns(StepSpan steps, std::size_t at, Plan& plan) {
  std::optional<SplitRules> rules = rules_for_pattern(isolating_regex(steps, at));
  std::size_t end = at + 1;
  if (has_trait(steps, at, Trait::isolates_numerals) && isolating_regex(steps, at + 1) == patterns::kGpt2) {
    rules = smollm_rules();
    end = at + 2;
  } else if (std::ranges::equal(patterns::kDeepSeekV3,
                                std::array{isolating_regex(steps, at), isolating_regex(steps, at + 1),
                                           isolating_regex(steps, at + 2)})) {
    rules = deepseek_v3_rules();
    end = at + 3;
  }
  if (!rules || depends_on_place(steps.subspan(end))) return false;
  plan = {copy(steps.first(at)), std::make_unique<PatternScanner>(*rules), copy(steps.subspan(end))};
  return true;
}

/// The one character that a step turns each space into, or nothing.
std::string_view space_marker(const Step& step) {
  const auto* replace = step.as<Replace>();
  if (replace == nullptr || replace->pattern().literal() != " ") return {};
  const std::string_view marker = replace->content();
  return marker.size() > 1 && utf8::is_one_character(marker) ? marker : std::string_view();
}

/// The one string that a step splits at, or nothing.
std::string_view delimiter_of(const Step& step) {
  const auto* split = step.as<PatternSplitter>();
  return split != nullptr && !split->inverts() ? split->pattern().literal() : std::string_view();
}

bool splits_before(const Step& step, std::string_view marker) {
  return !marker.empty() && delimiter_of(step) == marker &&
         step.as<PatternSplitter>()->behavior() == Behavior::merged_with_next;
}

/// The marker that T5's steps put before each word. Empty for any other steps.
std::string_view marker_before_words(StepSpan steps) {
  if (steps.size() != 4 || !has_trait(steps, 0, Trait::drops_whitespace)) return {};
  const std::string_view marker = space_marker(steps[1]);
  const auto* prepend = steps[2].as<Prepend>();
  const bool fits = !steps[0].as<PatternSplitter>()->inverts() && prepend != nullptr &&
                    prepend->prefix() == marker && splits_before(steps[3], marker) &&
                    std::ranges::equal(prepend->conditions().unless, std::array{marker});
  return fits ? marker : std::string_view();
}

std::unique_ptr<WordParts> word_parts(const Model& model, WordCuts cuts, std::size_t marker_size) {
  const auto* unigram = dynamic_cast<const Unigram*>(&model);
  if (unigram == nullptr) return nullptr;
  for (const char sign : kLoners) {
    if (unigram->stays_apart_from_letters(sign)) cuts.loners.add(sign);
  }
  return std::make_unique<WordParts>(*unigram, cuts, marker_size);
}

/// For BERT, T5 and others whose first split drops whitespace. Even their normalizers wait for a miss.
bool plan_words(StepSpan steps, std::size_t at, const Model& model, Plan& plan) {
  if (!has_trait(steps, at, Trait::drops_whitespace) || depends_on_place(steps.subspan(at))) return false;
  WordCuts cuts{simd::ByteSet::of(" \t\n"), {}, {}};
  if (has_trait(steps, at + 1, Trait::isolates_punctuation)) cuts.loners = simd::ByteSet::of(kLoners);
  while (at > 0 && steps[at - 1].normalizer->is_local()) --at;
  plan = {copy(steps.first(at)), std::make_unique<WordScanner>(cuts), copy(steps.subspan(at))};
  if (const std::string_view marker = marker_before_words(plan.on_miss); !marker.empty())
    plan.parts = word_parts(model, cuts, marker.size());
  return true;
}

/// Where BPE can be cut although no step splits: wherever no merge joins the two sides.
std::optional<WordCuts> cuts_between_merges(const Model& model, std::string_view marker) {
  const auto* bpe = dynamic_cast<const Bpe*>(&model);
  const auto is_token = [&](std::string_view text) { return model.vocabulary().find(text) != kNoToken; };
  if (bpe == nullptr || bpe->junctions() == nullptr || !is_token(marker)) return std::nullopt;
  const Junctions& junctions = *bpe->junctions();
  WordCuts cuts{simd::ByteSet::of(" "), junctions.bytes_joined_to(utf8::decode(marker.data()).value), {}};
  if (cuts.glue.contains(marker.back())) cuts.glue.add(' ');
  for (const char sign : std::string(kLoners) + "\n") {
    bool is_alone = is_token({&sign, 1}) || bpe->falls_back_to(sign);
    for (char letter = 'A'; letter <= 'z' && is_alone;
         letter = letter == 'Z' ? 'a' : static_cast<char>(letter + 1)) {
      is_alone =
          is_token({&letter, 1}) && !junctions.may_join(letter, sign) && !junctions.may_join(sign, letter);
    }
    if (is_alone) cuts.loners.add(sign);
  }
  return cuts;
}

/// For SentencePiece's models. Spaces stay spaces for the scanner, and become markers on a miss.
bool plan_markers(StepSpan steps, std::size_t at, const Model& model, Plan& plan) {
  std::size_t replace = at;
  while (replace > 0 && space_marker(steps[replace - 1]).empty()) --replace;
  if (replace-- == 0 || depends_on_place(steps.subspan(at))) return false;
  const std::string marker(space_marker(steps[replace]));

  Steps before = copy(steps.first(replace));
  for (const Step& step : steps.subspan(replace + 1, at - replace - 1)) {
    const auto* prepend = step.as<Prepend>();
    if (prepend == nullptr || prepend->prefix() != marker) return false;
    Prepend::Conditions conditions = prepend->conditions();
    if (!conditions.unless.empty()) conditions.unless.emplace_back(" ");
    before.emplace_back(std::make_shared<Prepend>(" ", conditions));
  }

  std::optional<WordCuts> cuts;
  Steps on_miss{steps[replace]};
  const bool splits_words = at < steps.size() && splits_before(steps[at], marker);
  if (splits_words) {
    cuts = {simd::ByteSet::of(" "), {}, {}};
    on_miss.insert(on_miss.end(), steps.begin() + static_cast<std::ptrdiff_t>(at), steps.end());
  } else if (at == steps.size() || (delimiter_of(steps[at]) == " " && at + 1 == steps.size())) {
    // Gemma splits at spaces when none is left.
    cuts = cuts_between_merges(model, marker);
  }
  if (!cuts) return false;
  plan = {std::move(before), std::make_unique<WordScanner>(*cuts), std::move(on_miss)};
  if (splits_words && at + 1 == steps.size()) plan.parts = word_parts(model, *cuts, 0);
  return true;
}

}  // namespace

Plan make_plan(StepSpan done, Steps steps, const Model& model) {
  // If spaces have become markers already, turn them back for the scanner.
  const std::string marker(done.empty() ? "" : space_marker(done.back()));
  Steps respaced = steps;
  if (!marker.empty()) {
    respaced.insert(respaced.begin(), {std::make_shared<Replace>(literal_pattern(marker), " "), done.back()});
  }
  const auto first_split = [](const Steps& all) -> std::size_t {
    return std::ranges::find_if(all, [](const Step& step) { return step.splitter != nullptr; }) - all.begin();
  };

  Plan plan;
  if (!plan_patterns(steps, first_split(steps), plan) &&
      !plan_words(steps, first_split(steps), model, plan) &&
      !plan_markers(respaced, first_split(respaced), model, plan)) {
    plan.before = std::move(steps);
  }
  Steps& last = plan.scanner ? plan.on_miss : plan.before;
  plan.spells_bytes = !last.empty() && last.back().as<SpellBytes>() != nullptr;
  if (plan.spells_bytes) last.pop_back();
  if (!plan.on_miss.empty()) plan.plain_words = PlainWords(plan.on_miss);
  return plan;
}

}  // namespace tokenmill
