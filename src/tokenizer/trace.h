#pragma once

#include <cstddef>
#include <string>

#include "tokenmill/tokenizer.h"

namespace tokenmill {

/// A token with its place in the input.
struct TracedToken {
  TokenId id;
  /// In characters, not bytes.
  std::size_t begin;
  std::size_t end;
  /// The number of its piece or added token in the text.
  std::size_t word;
  /// As the reference shows it: an added token with the whitespace that it took, for one.
  std::string text;
};

}  // namespace tokenmill
