#pragma once

#include <string>

#include "tokenmill/error.h"

namespace tokenmill {

/// A regex would take far longer on one text than its length warrants.
class SlowPattern : public TokenizerError {
 public:
  explicit SlowPattern(const std::string& cause)
      : TokenizerError(cause, "Split that text, or use a regex that backtracks less.") {}

  std::string cause() const { return {what(), std::string_view(what()).find('\n')}; }
};

/// For a feature whose ids cannot be reproduced. The loader puts the tokenizer's name before the message.
[[noreturn]] inline void refuse(const std::string& feature) {
  throw TokenizerError(feature + " is not supported", "tokenmill refuses what it cannot reproduce exactly.");
}

}  // namespace tokenmill
