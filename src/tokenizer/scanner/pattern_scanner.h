#pragma once

#include <vector>

#include "tokenizer/scanner/piece_matcher.h"
#include "tokenizer/scanner/piece_starts.h"
#include "tokenizer/scanner/scanner.h"

namespace tokenmill {

/// Splits as a known pattern does, 64 bytes at a time. Vector code turns bytes into class masks, bit algebra
/// finds the piece starts, and the few spots that it cannot decide go to the PieceMatcher.
class PatternScanner final : public Scanner {
 public:
  explicit PatternScanner(const SplitRules& rules, simd::Isa isa = simd::active_isa());

  void scan(Window& window, bool holds_end) const override;
  std::size_t piece_end(std::string_view text, std::size_t at) const override {
    return matcher_.piece_end(text, at);
  }

 private:
  void split_contractions(std::string_view text, Findings& findings) const;
  void repair(std::string_view text, Findings& findings) const;
  bool is_safe_cut(std::string_view text, std::size_t at) const;

  PieceMatcher matcher_;
  std::vector<simd::ByteSet> sets_;
  simd::Isa isa_;
  const simd::ByteClassKernels* kernels_;
};

}  // namespace tokenmill
