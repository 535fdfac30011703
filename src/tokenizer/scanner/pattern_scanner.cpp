#include "tokenizer/scanner/pattern_scanner.h"

#include <bit>
#include <cstring>

#include "base/utf8.h"

namespace tokenmill {
namespace {

void set_bit(Mask* masks, std::size_t at) { masks[at / 64] |= Mask{1} << at % 64; }

void clear_bits(Mask* masks, std::size_t begin, std::size_t end) {
  for (; begin / 64 < end / 64; begin = (begin | 63) + 1) masks[begin / 64] &= ~(~Mask{0} << begin % 64);
  masks[end / 64] &= ~(((Mask{1} << (end - begin)) - 1) << begin % 64);
}

}  // namespace

PatternScanner::PatternScanner(const SplitRules& rules, simd::Isa isa)
    : matcher_(rules), sets_(kClassCount), isa_(isa), kernels_(&simd::byte_class_kernels(isa)) {
  for (char32_t code = 0; code < 0x80; ++code) {
    const auto c = static_cast<char>(code);
    const CharKind kind = matcher_.kind(code);
    if (kind == CharKind::upper || kind == CharKind::lower) sets_[kLetter].add(c);
    if (kind == CharKind::upper) sets_[kUpper].add(c);
    if (kind == CharKind::number) sets_[kDigit].add(c);
    if (kind == CharKind::space || kind == CharKind::line_end) sets_[kWhitespace].add(c);
    if (kind == CharKind::line_end) sets_[kLineEnd].add(c);
    // No family has both unmatched characters and contractions, so they share a mask.
    if (kind == CharKind::unmatched) sets_[kSpecial].add(c);
  }
  sets_[kSpace].add(' ');
  if (rules.contractions != SplitRules::Contractions::none) sets_[kSpecial].add('\'');
  if (rules.slashes_as_line_ends) sets_[kSlash].add('/');
  if (rules.word != SplitRules::Word::upper_then_lower) sets_.resize(kUpper);
}

// No piece of any family holds a space after other text, and no pattern looks behind or across that spot.
bool PatternScanner::is_safe_cut(std::string_view text, std::size_t at) const {
  if (text[at] != ' ') return false;
  const CharKind before = matcher_.kind(utf8::decode(&text[utf8::previous(text, at)]).value);
  return before != CharKind::space && before != CharKind::line_end;
}

void PatternScanner::scan(Window& window, bool holds_end) const {
  if (!holds_end) {
    std::size_t cut = window.size - 1;
    while (cut > 0 && !is_safe_cut(window.text(), cut)) --cut;
    window.size = cut;
  }
  // Whitespace that is neither a space nor a line end lets a last run of whitespace stay whole.
  std::memset(window.bytes + window.size, '\t', 128);
  Findings findings;
  find_starts(window, matcher_, sets_, isa_, findings);
  if (matcher_.rules().keeps_final_whitespace && window.size != 0 &&
      sets_[kWhitespace].contains(window.text().back())) {
    set_bit(findings.undecided, window.size - 1);
    findings.undecided_blocks |= Mask{1} << (window.size - 1) / 64;
  }
  split_contractions(window.text(), findings);
  repair(window.text(), findings);
  set_bounds(window, findings.starts, *kernels_);
}

void PatternScanner::split_contractions(std::string_view text, Findings& findings) const {
  for (Mask blocks = findings.blocks_with_apostrophes; blocks != 0; blocks &= blocks - 1) {
    const std::size_t block = std::countr_zero(blocks);
    for (Mask spots = findings.apostrophes[block]; spots != 0; spots &= spots - 1) {
      const std::size_t at = block * 64 + std::countr_zero(spots);
      if (const std::size_t size = matcher_.contraction_size(text, at)) {
        clear_bits(findings.starts, at + 1, at + 2);
        set_bit(findings.starts, at + size);
      }
    }
  }
}

// Matches again, character by character, between the safe cuts on either side of each undecided spot.
void PatternScanner::repair(std::string_view text, Findings& findings) const {
  std::size_t done = 0;
  for (Mask blocks = findings.undecided_blocks; blocks != 0; blocks &= blocks - 1) {
    const std::size_t block = std::countr_zero(blocks);
    if (done >= block * 64 + 64) continue;
    for (Mask spots = findings.undecided[block]; spots != 0; spots &= spots - 1) {
      const std::size_t spot = block * 64 + std::countr_zero(spots);
      if (spot < done) continue;
      std::size_t at = spot;
      while (at > done && !is_safe_cut(text, at)) --at;
      while (at <= spot || (at < text.size() && !is_safe_cut(text, at))) {
        const std::size_t end = matcher_.piece_end(text, at);
        clear_bits(findings.starts, at + 1, end);
        set_bit(findings.starts, end);
        at = end;
      }
      done = at;
    }
  }
}

}  // namespace tokenmill
