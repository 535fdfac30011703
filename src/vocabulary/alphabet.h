#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/function_ref.h"
#include "vocabulary/pair_merger.h"
#include "vocabulary/recipe.h"
#include "vocabulary/word_list.h"

namespace tokenmill::vocabulary {

/// The symbols that words start as: characters, or the tokens of an extended base. A token's symbol is its
/// id, and the missing characters follow those.
class Alphabet {
 public:
  /// A character that an extended base lacks, and that may be given a token.
  struct Missing {
    std::string text;
    /// The tokens that it would save. It is at least the character's count, and so that of any pair with it.
    std::uint64_t worth;
  };

  /// Adds the characters to `tokens`, unless a base is extended.
  Alphabet(const Recipe& recipe, std::span<const Word> words, bool are_bytes, Vocabulary& tokens);

  /// Reports the word's symbols. A character without one parts the word, since no merge may take it.
  void spell(std::string_view word, FunctionRef<void(std::span<const Symbol>)> take);

  /// By code point.
  const std::vector<Missing>& missing() const { return missing_; }
  /// How often the words have a character that stays unknown.
  std::uint64_t unknown_count() const { return unknown_count_; }

 private:
  void find_missing(std::span<const std::uint64_t> counts, const Vocabulary& tokens);
  void spell_by_base(std::string_view word, FunctionRef<void(std::span<const Symbol>)> take);

  /// Null unless it is extended.
  const Model* base_;
  bool are_bytes_;
  Symbol first_missing_ = 0;
  /// By code point; kNoToken for a character without a symbol.
  std::vector<Symbol> symbols_;
  std::vector<Missing> missing_;
  std::uint64_t unknown_count_ = 0;
  Buffer<Symbol> spelled_;
};

}  // namespace tokenmill::vocabulary
