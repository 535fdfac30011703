#pragma once

#include <array>
#include <span>
#include <string>
#include <string_view>

#include "base/buffer.h"
#include "tokenizer/steps.h"

namespace tokenmill {

/// Most new pieces are a space and a few ASCII letters, of which the steps make one word, letter for letter.
/// This does the same by a table, which it learns by running the steps on each character.
class PlainWords {
 public:
  PlainWords() = default;
  explicit PlainWords(std::span<const Step> steps);

  /// Appends the word that the steps make of `piece`. False, with nothing appended, if only they can tell.
  bool append(std::string_view piece, Buffer<char>& words) const;

 private:
  struct Form {
    std::string head;
    /// What each byte becomes, or 0.
    std::array<char, 256> bytes{};
  };

  static Form learn(std::span<const Step> steps, const std::string& lead);

  /// Of a piece without a leading space, and with one.
  std::array<Form, 2> forms_;
};

}  // namespace tokenmill
