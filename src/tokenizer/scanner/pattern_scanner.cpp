#include "tokenizer/scanner/pattern_scanner.h"

#include <bit>
#include <cstring>

#include "base/utf8.h"
#include "simd/lead_bytes.h"

namespace tokenmill {
namespace {

/// The ASCII classes, in the order of their masks. The last two exist only for cased words.
enum AsciiClass { kLetter, kDigit, kWhitespace, kLineEnd, kSpace, kSpecial, kUpper, kSlash, kClassCount };

/// The non-ASCII characters of one block, each spread over all of its bytes.
struct WideChars {
  Mask upper = 0;
  Mask lower = 0;
  Mask caseless = 0;
  Mask mark = 0;
  Mask undecided = 0;
  Mask continuations = 0;
};

WideChars classify_wide(const PieceMatcher& matcher, const char* block, Mask non_ascii) {
  const Mask leads = simd::lead_bytes(block);
  const Mask continuations = non_ascii & ~leads;
  Mask by_kind[static_cast<int>(CharKind::end)] = {};
  const auto note = [&](const char* start, Mask bit) {
    const char32_t c = utf8::decode(start).value;
    const bool is_apart = matcher.is_fenced_cjk(c) || matcher.is_han(c);
    by_kind[static_cast<int>(is_apart ? CharKind::unmatched : matcher.kind(c))] |= bit;
  };
  if ((continuations & 1) != 0) {
    const char* start = block - 1;
    while (utf8::is_continuation(*start)) --start;
    note(start, 1);
  }
  for (Mask left = leads; left != 0; left &= left - 1) note(block + __builtin_ctzll(left), left & -left);
  // An addition carries each mark through the bytes that follow it in its character.
  const auto spread = [&](Mask marks) {
    const Mask tails = continuations & ~Mask{1};
    return marks | (~(tails + (marks << 1 & tails)) & tails);
  };
  const auto of = [&](CharKind kind) { return by_kind[static_cast<int>(kind)]; };
  using enum CharKind;
  return {spread(of(upper)),
          spread(of(lower)),
          spread(of(caseless)),
          spread(of(mark)),
          spread(of(number) | of(space) | of(unmatched)),
          continuations};
}

void set_bit(Mask* masks, std::size_t at) { masks[at / 64] |= Mask{1} << at % 64; }

void clear_bits(Mask* masks, std::size_t begin, std::size_t end) {
  for (; begin / 64 < end / 64; begin = (begin | 63) + 1) masks[begin / 64] &= ~(~Mask{0} << begin % 64);
  masks[end / 64] &= ~(((Mask{1} << (end - begin)) - 1) << begin % 64);
}

}  // namespace

struct PatternScanner::Findings {
  Mask starts[Window::kBlocks + 1];
  /// Apostrophes that start a piece.
  Mask apostrophes[Window::kBlocks + 1];
  /// Spots around which `starts` may be wrong.
  Mask undecided[Window::kBlocks + 1];
  /// Which blocks hold any of those two.
  Mask blocks_with_apostrophes = 0;
  Mask undecided_blocks = 0;
};

PatternScanner::PatternScanner(const SplitRules& rules, simd::Isa isa)
    : matcher_(rules), sets_(kClassCount), kernels_(&simd::byte_class_kernels(isa)) {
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
  if (matcher_.rules().word == SplitRules::Word::upper_then_lower) {
    find_starts<true>(window, findings);
  } else {
    find_starts<false>(window, findings);
  }
  split_contractions(window.text(), findings);
  repair(window.text(), findings);
  set_bounds(window, findings.starts, *kernels_);
}

template <bool kCased>
void PatternScanner::find_starts(const Window& window, Findings& findings) const {
  constexpr std::size_t kStride = (kCased ? kClassCount : kUpper) + 1;
  const SplitRules rules = matcher_.rules();
  const std::size_t blocks = (window.size + 63) / 64;
  Mask masks[(Window::kBlocks + 1) * kStride];
  kernels_->build_masks(window.bytes, blocks + 1, sets_, masks);
  findings.starts[blocks] = 0;

  Stream letters, digits, others, spaces, blanks, loose, loose_line_ends, leads, lowers, either_cases,
      absorbs;
  RunSkipper absorber, indent_skipper, lead_skipper, ascii_word_skipper;
  for (std::size_t block = 0; block < blocks; ++block) {
    const Mask* ascii = masks + block * kStride;
    const Mask* ahead = ascii + kStride;
    const Mask non_ascii = ascii[kStride - 1];
    const WideChars wide =
        non_ascii == 0 ? WideChars() : classify_wide(matcher_, window.bytes + block * 64, non_ascii);
    const Mask letter = letters.next(ascii[kLetter] | wide.upper | wide.lower | wide.caseless | wide.mark);
    const Mask digit = digits.next(ascii[kDigit]);
    const Mask whitespace = ascii[kWhitespace];
    others.next(~(letter | digit | whitespace));
    spaces.next(ascii[kSpace]);
    const Mask other_starts = others.run_starts() & ~spaces.after();
    Mask starts = other_starts;
    Mask undecided = wide.undecided;

    if (rules.max_digits == 0) {
      starts |= digits.run_starts() & ~spaces.after();
    } else if (rules.max_digits == 1) {
      starts |= digit;
    } else {
      const Mask past_third = digit & digits.after(1) & digits.after(2) & digits.after(3);
      starts |= digits.run_starts() | (past_third & ~digits.after(4));
      undecided |= past_third & digits.after(4) & digits.after(5) & digits.after(6);
    }

    Mask before_text = ~(whitespace >> 1 | ahead[kWhitespace] << 63);
    if (rules.fence != SplitRules::Fence::none) before_text &= ~(digit >> 1 | ahead[kDigit] << 63);

    if (!rules.line_ends) {
      loose.next(whitespace);
      starts |= loose.run_starts() | (whitespace & before_text) | (letters.run_starts() & ~spaces.after());
    } else {
      const Mask line_end = ascii[kLineEnd];
      const Mask blank = blanks.next(whitespace & ~line_end);
      const Mask absorbed = absorber.cover(others.after(), line_end);
      loose.next(whitespace & ~absorbed);
      loose_line_ends.next(line_end & ~absorbed);
      // Only the last line end of a run makes a cut; blanks that lead to another one are undecided.
      const Mask indents = blank & loose_line_ends.after();
      undecided |= indent_skipper.skip(indents, blank) & line_end;
      starts |= loose.run_starts() | indents | (blank & before_text);

      Mask led = 0;
      if (rules.lead == SplitRules::Lead::any) {
        leads.next(other_starts);
        led = lead_skipper.skip(leads.after(), wide.continuations);
      } else {
        leads.next(other_starts & ~non_ascii);
        led = leads.after() & ascii[kLetter];
        undecided |= ascii[kSpecial] | (ascii_word_skipper.skip(led, ascii[kLetter]) & letter);
      }
      starts |= letters.run_starts() & ~blanks.after() & ~led;

      if constexpr (kCased) {
        const Mask upper = ascii[kUpper] | wide.upper;
        lowers.next((ascii[kLetter] & ~upper) | wide.lower);
        either_cases.next(wide.caseless | wide.mark);
        absorbs.next(absorbed);
        starts |= upper & lowers.after();
        undecided |= (upper & either_cases.after()) | (wide.mark & others.after()) |
                     (ascii[kSlash] & absorbs.after()) | (ascii[kSpecial] & letters.after());
      }
    }

    const bool own_pieces = !kCased && rules.contractions != SplitRules::Contractions::none;
    const Mask apostrophes = own_pieces ? ascii[kSpecial] & other_starts : 0;
    findings.starts[block] = starts;
    findings.apostrophes[block] = apostrophes;
    findings.undecided[block] = undecided;
    findings.blocks_with_apostrophes |= static_cast<Mask>(apostrophes != 0) << block;
    findings.undecided_blocks |= static_cast<Mask>(undecided != 0) << block;
  }
  if (rules.keeps_final_whitespace && blocks != 0 && sets_[kWhitespace].contains(window.text().back())) {
    set_bit(findings.undecided, window.size - 1);
    findings.undecided_blocks |= Mask{1} << (blocks - 1);
  }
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
