#pragma once

#include <string>

#include "tokenmill/error.h"

namespace tokenmill {

/// For a feature whose ids cannot be reproduced. The loader puts the tokenizer's name before the message.
[[noreturn]] inline void refuse(const std::string& feature) {
  throw TokenizerError(feature + " is not supported", "tokenmill refuses what it cannot reproduce exactly.");
}

}  // namespace tokenmill
