// The Python suite holds piece_end() to the reference; here each instruction set is held to piece_end().
#include <gtest/gtest.h>

#include <random>
#include <string>

#include "tokenizer/scanner/pattern_scanner.h"
#include "tokenizer/scanner/word_scanner.h"

namespace tokenmill {
namespace {

std::string random_text(std::mt19937& rng) {
  static const std::vector<std::string> fragments{
      "a",  "word", "B",  "s",  "t", "re",  "ll", "'",  "'",  " ",      " ",      " ",
      "  ", "\t",   "\n", "\r", "1", "234", ".",  "/",  "!",  "ſ",      "é",      "É",
      "ǅ",  "中",   "あ", "٣",  "½", "—",   "€",  "🙂", "\1", "\u0301", "\u00A0", "\u200B"};
  std::vector<std::string> chosen(2 + rng() % 12);
  for (std::string& fragment : chosen) fragment = fragments[rng() % fragments.size()];
  std::string text;
  for (std::size_t size = 1 + rng() % 400; text.size() < size;) {
    // Some runs cover whole blocks.
    const std::string& fragment = chosen[rng() % chosen.size()];
    for (auto count = rng() % 200 == 0 ? rng() % 200 : 1; count > 0; --count) text += fragment;
  }
  return text;
}

void expect_windows_agree(const Scanner& scanner, const std::string& label) {
  std::mt19937 rng(3);
  Window window;
  for (int round = 0; round < 2000; ++round) {
    const std::string seen = random_text(rng);
    const bool holds_end = round % 2 == 0;
    const std::string text = holds_end ? seen : seen + random_text(rng);
    window.size = seen.copy(window.bytes, seen.size());
    scanner.scan(window, holds_end);
    std::vector<std::uint16_t> expected{0};
    while (expected.back() < (holds_end ? text.size() : window.size)) {
      expected.push_back(scanner.piece_end(text, expected.back()));
    }
    ASSERT_EQ(std::vector(window.bounds, window.bounds + window.piece_count + 1), expected)
        << label << " on " << testing::PrintToString(text);
  }
}

TEST(PatternScanner, CutsWhereTheMatcherDoes) {
  using namespace patterns;
  std::vector<SplitRules> families{smollm_rules(), deepseek_v3_rules()};
  for (const auto pattern : {kGpt2, kLlama3, kCl100k, kQwen2, kQwen35, kO200k, kTekken, kKimi}) {
    families.push_back(*rules_for_pattern(pattern));
  }
  for (const simd::Isa isa : simd::available_isas()) {
    for (std::size_t i = 0; i < families.size(); ++i) {
      expect_windows_agree(PatternScanner(families[i], isa),
                           std::string(name_of(isa)) + " " + std::to_string(i));
    }
  }
}

TEST(WordScanner, CutsWhereItsScalarTwinDoes) {
  const WordCuts cuts{simd::ByteSet::of(" \n"), simd::ByteSet::of(" \xA9"), simd::ByteSet::of(".!")};
  for (const simd::Isa isa : simd::available_isas()) {
    expect_windows_agree(WordScanner(cuts, isa), std::string(name_of(isa)));
  }
}

}  // namespace
}  // namespace tokenmill
