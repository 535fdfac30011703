#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/buffer.h"
#include "tokenizer/models/sentencepiece.h"
#include "tokenmill/tokenizer.h"

namespace tokenmill {

/// Decodes as the sentencepiece library does. A Tokenizer prints control and unknown pieces by their names.
class PieceDecoder {
 public:
  /// `model` is the content of a file that loads as a Tokenizer.
  explicit PieceDecoder(std::string_view model);

  /// Appends the text. Every id must be one of the model's.
  void decode(std::span<const TokenId> ids, Buffer<char>& text) const;

 private:
  struct Surface {
    std::string text;
    PieceKind kind;
    bool starts_word = false;
  };

  std::vector<Surface> surfaces_;
  bool drops_first_space_;
  bool drops_leading_spaces_;
};

}  // namespace tokenmill
