#include "vocabulary/bases.h"

#include <algorithm>
#include <vector>

#include "base/printable.h"
#include "tokenizer/engine.h"
#include "tokenizer/normalizers/edits.h"
#include "tokenizer/pre_tokenizers/pre_tokenizer.h"

namespace tokenmill::vocabulary {
namespace {

Steps all_steps(const Stages& stages) {
  const std::vector<NormalizerPtr> normalizers = parse_normalizer(stages.normalizer);
  Steps steps(normalizers.begin(), normalizers.end());
  for (Step& step : parse_pre_tokenizer(stages.pre_tokenizer)) steps.push_back(std::move(step));
  return steps;
}

/// SuperBPE is a byte-level BPE whose pattern leaves words together, and whose later tokens span them. Its
/// files tell it in no other way.
bool is_super_bpe(const TokenizerEngine& engine) {
  const Stages& stages = engine.stages();
  const auto splits = [](const Step& step) { return step.splitter != nullptr; };
  return spells_bytes(stages) && std::ranges::any_of(all_steps(stages), splits) &&
         !unsplit_space(stages).empty() &&
         std::ranges::any_of(engine.model()->spec().merges, [&](const Merge& merge) {
           const Vocabulary& tokens = engine.model()->vocabulary();
           const char before = tokens.token(merge.left).value_or(" ").back();
           return before >= 'a' && before <= 'z' && tokens.token(merge.right).value_or("").starts_with("Ġ");
         });
}

}  // namespace

void refuse_base(const Tokenizer& base, const std::string& fault, const std::string& remedy) {
  throw TokenizerError(printable(base.name()) + " " + fault, remedy);
}

void check_base(const Tokenizer& base) {
  const TokenizerEngine& engine = base.engine();
  const Json& options = engine.model()->spec().options;
  std::string type = options["type"].string_or("");
  if (type == "SentencePieceUnigram") type = "Unigram";
  if (type == "BPE" && is_super_bpe(engine)) type = "SuperBPE";
  if (type != "BPE" && type != "SentencePieceBPE") {
    refuse_base(base, "is of the kind " + printable(type) + ", which tokenmill cannot train or extend",
                "Only plain BPE can be; choose such a tokenizer.");
  }
  if (type != "BPE" || !engine.source().use_fast) {
    refuse_base(base, "is a SentencePiece file or a slow tokenizer, which no tokenizer.json can describe",
                "Pass the model's folder, its hub id or its tokenizer.json.");
  }
  for (const char* affix : {"continuing_subword_prefix", "end_of_word_suffix"}) {
    if (!options[affix].string_or("").empty())
      refuse_base(base, std::string("is a BPE with ") + affix + ", which tokenmill cannot train or extend");
  }
  if (engine.stages().pre_tokenizer.dump().find(R"("fancy_regex")") != std::string::npos) {
    refuse_base(base, "splits by a regex in tiktoken's syntax, which transformers cannot load",
                "Use one of the named patterns, or a tokenizer.json.");
  }
}

bool spells_bytes(const Stages& stages) {
  return std::ranges::any_of(all_steps(stages),
                             [](const Step& step) { return step.as<SpellBytes>() != nullptr; });
}

std::string unsplit_space(const Stages& stages) {
  std::string space;
  run_steps(all_steps(stages), Text{.bytes = "a b", .head = 1}, [&](const Text& word) {
    const std::size_t first = word.bytes.rfind('a');
    const std::size_t second = word.bytes.rfind('b');
    if (first < second && second != std::string_view::npos)
      space = word.bytes.substr(first + 1, second - first - 1);
  });
  return space;
}

}  // namespace tokenmill::vocabulary
