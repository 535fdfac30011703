#pragma once

#include <set>
#include <string>
#include <string_view>

#include "base/function_ref.h"
#include "tokenizer/engine.h"
#include "vocabulary/recipe.h"

namespace tokenmill::vocabulary {

/// Cuts text into the words that the future tokenizer's model will see. As in encoding, a scanner cuts
/// pieces, and the remaining steps run once for each distinct piece. Threads may share it.
class WordSplitter {
 public:
  using OnWord = FunctionRef<void(std::string_view)>;

  /// `left_out` are cut out of the text like the recipe's added tokens.
  WordSplitter(const Recipe& recipe, bool splits_at_spaces, const std::set<std::string>& left_out);

  /// `take` gets pieces as for scan_text(). Returns the count of added tokens, which are left out.
  template <typename Take>
  std::size_t for_each_piece(std::string_view text, const Take& take) const {
    const TokenizerEngine& engine = tokenizer_.engine();
    return engine.prepare_for_scanner(text, [&](const Text& part) {
      engine.scanner() != nullptr ? scan_text(*engine.scanner(), part.bytes, take)
                                  : cut_before_spaces(part.bytes, take);
    });
  }

  /// The words that the remaining steps make of a piece; most often the piece itself.
  void for_each_word(std::string_view piece, OnWord take) const;

  /// Both steps, for a little text.
  void split(std::string_view text, OnWord take) const;

  /// Whether the words are raw bytes, which the model sees spelled in the byte alphabet.
  bool gives_bytes() const { return tokenizer_.engine().plan().spells_bytes; }
  bool spans_words() const { return spans_words_; }
  /// It has the steps and the added tokens, and an empty model.
  const Tokenizer& tokenizer() const { return tokenizer_; }

 private:
  void cut_before_spaces(std::string_view text, OnWord take) const;

  Tokenizer tokenizer_;
  /// What the steps have made of a space, if pieces are to be cut there.
  std::string space_;
  bool spans_words_;
};

}  // namespace tokenmill::vocabulary
