#include "tokenizer/scanner/piece_starts.h"

#include <algorithm>
#include <bit>

#include "base/utf8.h"
#include "simd/lead_bytes.h"

namespace tokenmill {
namespace {

constexpr std::size_t kMaxLanes = simd::kLanes<simd::MaskLanes>;

/// The classes of non-ASCII characters, each spread over all of its bytes. The last three serve cased words.
enum WideClass { kWideLetter, kWideUndecided, kContinuation, kWideUpper, kWideEither, kMark, kWideCount };

template <bool kCased>
struct StartFinder {
  static constexpr std::size_t kStride = (kCased ? kClassCount : kUpper) + 1;

  SplitRules rules;
  std::size_t blocks;
  Findings& findings;
  /// For each block its ASCII classes, and then its other bytes.
  Mask ascii[(Window::kBlocks + 1) * kStride];
  Mask wide[kCased ? kWideCount : kWideUpper][Window::kBlocks];

  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): a short text needs only the arrays' start.
  StartFinder(const Window& window, const PieceMatcher& matcher, std::span<const simd::ByteSet> sets,
              simd::Isa isa, Findings& result)
      : rules(matcher.rules()), blocks((window.size + 63) / 64), findings(result) {
    simd::byte_class_kernels(isa).build_masks(window.bytes, blocks + 1, sets, ascii);
    const std::size_t padded = (blocks + kMaxLanes - 1) / kMaxLanes * kMaxLanes;
    std::fill(ascii + (blocks + 1) * kStride, ascii + (padded + 1) * kStride, 0);
    for (Mask* masks : wide) std::fill_n(masks, padded, 0);
    for (Mask left = blocks_with_any(ascii + kStride - 1, kStride); left != 0; left &= left - 1) {
      const std::size_t block = std::countr_zero(left);
      classify_wide(matcher, window.bytes + block * 64, block);
    }
  }

  Mask blocks_with_any(const Mask* masks, std::size_t stride = 1) const {
    Mask found = 0;
    for (std::size_t block = blocks; block-- > 0;)
      found += found + static_cast<Mask>(masks[block * stride] != 0);
    return found;
  }

  void classify_wide(const PieceMatcher& matcher, const char* bytes, std::size_t block) {
    const Mask leads = simd::lead_bytes(bytes);
    const Mask continuations = ascii[block * kStride + kStride - 1] & ~leads;
    Mask by_kind[static_cast<int>(CharKind::end)] = {};
    const auto note = [&](const char* start, Mask bit) {
      const char32_t c = utf8::decode(start).value;
      const bool is_apart = matcher.is_fenced_cjk(c) || matcher.is_han(c);
      by_kind[static_cast<int>(is_apart ? CharKind::unmatched : matcher.kind(c))] |= bit;
    };
    if ((continuations & 1) != 0) {
      const char* start = bytes - 1;
      while (utf8::is_continuation(*start)) --start;
      note(start, 1);
    }
    for (Mask left = leads; left != 0; left &= left - 1) note(bytes + __builtin_ctzll(left), left & -left);
    // An addition carries each mark through the bytes that follow it in its character.
    const auto spread = [&](Mask marks) {
      const Mask tails = continuations & ~Mask{1};
      return marks | (~(tails + (marks << 1 & tails)) & tails);
    };
    const auto of = [&](CharKind kind) { return by_kind[static_cast<int>(kind)]; };
    using enum CharKind;
    wide[kWideLetter][block] = spread(of(upper) | of(lower) | of(caseless) | of(mark));
    wide[kWideUndecided][block] = spread(of(number) | of(space) | of(unmatched));
    wide[kContinuation][block] = continuations;
    if constexpr (kCased) {
      wide[kWideUpper][block] = spread(of(upper));
      wide[kWideEither][block] = spread(of(caseless) | of(mark));
      wide[kMark][block] = spread(of(mark));
    }
  }

  template <typename Masks>
  [[gnu::always_inline]] Masks of(std::size_t block, std::size_t ascii_class) const {
    return simd::load_lanes<Masks>(ascii + block * kStride + ascii_class, kStride);
  }
  template <typename Masks>
  [[gnu::always_inline]] Masks of_wide(std::size_t block, WideClass wide_class) const {
    return simd::load_lanes<Masks>(&wide[wide_class][block]);
  }

  template <typename Masks>
  [[gnu::always_inline]] void run() const {
    Stream<Masks> letters, digits, others, spaces, blanks, loose, loose_line_ends, leads, lowers,
        either_cases, absorbs;
    RunSkipper<Masks> absorber, indent_skipper, lead_skipper, ascii_word_skipper;
    for (std::size_t block = 0; block < blocks; block += simd::kLanes<Masks>) {
      const auto ascii_letter = of<Masks>(block, kLetter);
      const auto whitespace = of<Masks>(block, kWhitespace);
      const auto special = of<Masks>(block, kSpecial);
      const Masks letter = letters.next(ascii_letter | of_wide<Masks>(block, kWideLetter));
      const Masks digit = digits.next(of<Masks>(block, kDigit));
      others.next(~(letter | digit | whitespace));
      spaces.next(of<Masks>(block, kSpace));
      const Masks other_starts = others.run_starts() & ~spaces.after();
      Masks starts = other_starts;
      auto undecided = of_wide<Masks>(block, kWideUndecided);

      if (rules.max_digits == 0) {
        starts |= digits.run_starts() & ~spaces.after();
      } else if (rules.max_digits == 1) {
        starts |= digit;
      } else {
        const Masks past_third = digit & digits.after(1) & digits.after(2) & digits.after(3);
        starts |= digits.run_starts() | (past_third & ~digits.after(4));
        undecided |= past_third & digits.after(4) & digits.after(5) & digits.after(6);
      }

      Masks before_text = ~(whitespace >> 1 | of<Masks>(block + 1, kWhitespace) << 63);
      if (rules.fence != SplitRules::Fence::none)
        before_text &= ~(digit >> 1 | of<Masks>(block + 1, kDigit) << 63);

      if (!rules.line_ends) {
        loose.next(whitespace);
        starts |= loose.run_starts() | (whitespace & before_text) | (letters.run_starts() & ~spaces.after());
      } else {
        const auto line_end = of<Masks>(block, kLineEnd);
        const Masks blank = blanks.next(whitespace & ~line_end);
        const Masks absorbed = absorber.cover(others.after(), line_end, undecided);
        loose.next(whitespace & ~absorbed);
        loose_line_ends.next(line_end & ~absorbed);
        // Only the last line end of a run makes a cut; blanks that lead to another one are undecided.
        const Masks indents = blank & loose_line_ends.after();
        const Masks after_indents = indent_skipper.skip(indents, blank, undecided);
        undecided |= after_indents & line_end;
        starts |= loose.run_starts() | indents | (blank & before_text);

        Masks led{};
        if (rules.lead == SplitRules::Lead::any) {
          leads.next(other_starts);
          led = lead_skipper.skip(leads.after(), of_wide<Masks>(block, kContinuation), undecided);
        } else {
          leads.next(other_starts & ~of<Masks>(block, kStride - 1));
          led = leads.after() & ascii_letter;
          const Masks after_words = ascii_word_skipper.skip(led, ascii_letter, undecided);
          undecided |= special | (after_words & letter);
        }
        starts |= letters.run_starts() & ~blanks.after() & ~led;

        if constexpr (kCased) {
          const Masks upper = of<Masks>(block, kUpper) | of_wide<Masks>(block, kWideUpper);
          lowers.next(letter & ~upper & ~either_cases.next(of_wide<Masks>(block, kWideEither)));
          absorbs.next(absorbed);
          starts |= upper & lowers.after();
          undecided |= (upper & either_cases.after()) | (of_wide<Masks>(block, kMark) & others.after()) |
                       (of<Masks>(block, kSlash) & absorbs.after()) | (special & letters.after());
        }
      }

      const bool own_pieces = !kCased && rules.contractions != SplitRules::Contractions::none;
      simd::store_lanes(starts, findings.starts + block);
      simd::store_lanes(own_pieces ? special & other_starts : Masks{}, findings.apostrophes + block);
      simd::store_lanes(undecided, findings.undecided + block);
    }
  }

  void find([[maybe_unused]] simd::Isa isa) const {
#if defined(__x86_64__)
    isa == simd::Isa::portable ? run<Mask>() : simd::with_mask_lanes(*this);
#else
    run<Mask>();
#endif
    findings.starts[blocks] = 0;
    findings.blocks_with_apostrophes = blocks_with_any(findings.apostrophes);
    findings.undecided_blocks = blocks_with_any(findings.undecided);
  }
};

}  // namespace

void find_starts(const Window& window, const PieceMatcher& matcher, std::span<const simd::ByteSet> sets,
                 simd::Isa isa, Findings& findings) {
  if (matcher.rules().word == SplitRules::Word::upper_then_lower)
    return StartFinder<true>(window, matcher, sets, isa, findings).find(isa);
  StartFinder<false>(window, matcher, sets, isa, findings).find(isa);
}

}  // namespace tokenmill
