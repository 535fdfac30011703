#include "tokenizer/scanner/word_scanner.h"

#include <cstring>

#include "tokenizer/scanner/bit_stream.h"

namespace tokenmill {

WordScanner::WordScanner(const WordCuts& cuts, simd::Isa isa)
    : sets_{cuts.separators, cuts.glue, cuts.loners, simd::ByteSet::range('a', 'z')},
      kernels_(&simd::byte_class_kernels(isa)) {
  for (char c = 'A'; c <= 'Z'; ++c) sets_[kLetters].add(c);
}

void WordScanner::scan(Window& window, bool holds_end) const {
  constexpr std::size_t kStride = kSetCount + 1;
  const std::size_t blocks = window.size / 64 + 1;
  std::memset(window.bytes + window.size, 0, 64);
  Mask masks[(Window::kBlocks + 1) * kStride];
  kernels_->build_masks(window.bytes, blocks, sets_, masks);

  Mask starts[Window::kBlocks + 1];
  Stream<Mask> glue, loners, letters;
  for (std::size_t block = 0; block < blocks; ++block) {
    const Mask* of = masks + block * kStride;
    glue.next(of[kGlue]);
    loners.next(of[kLoners]);
    letters.next(of[kLetters]);
    starts[block] =
        (of[kSeparators] & ~glue.after()) | (of[kLoners] & letters.after()) | (of[kLetters] & loners.after());
  }
  set_bounds(window, starts, *kernels_);
  if (!holds_end) window.size = window.bounds[--window.piece_count];
}

std::size_t WordScanner::piece_end(std::string_view text, std::size_t at) const {
  for (++at; at < text.size(); ++at) {
    const auto meet = [&](Set before, Set after) {
      return sets_[before].contains(text[at - 1]) && sets_[after].contains(text[at]);
    };
    if (sets_[kSeparators].contains(text[at]) && !sets_[kGlue].contains(text[at - 1])) break;
    if (meet(kLetters, kLoners) || meet(kLoners, kLetters)) break;
  }
  return at;
}

}  // namespace tokenmill
