#pragma once

#include <array>
#include <string_view>

#include "tokenizer/engine.h"

namespace tokenmill {

/// The id that a tokenizer gives each ASCII symbol on its own, once that is upper-cased.
class ResidueTable {
 public:
  explicit ResidueTable(const TokenizerEngine& engine);

  /// kNoToken for a symbol that gets no id, several, or the unknown one.
  TokenId operator[](char symbol) const { return ids_[static_cast<unsigned char>(symbol)]; }

  /// Appends one id for each symbol if all have one, and otherwise nothing.
  bool encode(std::string_view symbols, Buffer<TokenId>& ids) const;

  /// Whether encode() gives what the tokenizer does: false where neighbours can merge.
  bool agrees_with_tokenizer() const { return agrees_; }

 private:
  bool ignores_neighbours(const TokenizerEngine& engine) const;

  std::array<TokenId, 256> ids_{};
  bool agrees_;
};

}  // namespace tokenmill
