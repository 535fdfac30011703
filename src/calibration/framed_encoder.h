#pragma once

#include <string_view>

#include "calibration/selection.h"

namespace tokenmill::calibration {

/// A tokenizer, and the special ids that it puts around each text.
struct FramedEncoder {
  explicit FramedEncoder(const Tokenizer& loaded);

  /// Appends the ids of valid UTF-8.
  void encode(std::string_view text, Buffer<TokenId>& ids) const;
  /// The same for a text that is worth several threads.
  void encode_long(std::string_view text, Buffer<TokenId>& ids, unsigned threads, const Poll& poll) const;

  Tokenizer tokenizer;
  AddedIds added;
};

}  // namespace tokenmill::calibration
