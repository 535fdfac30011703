#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "simd/byte_classes.h"
#include "tokenizer/models/trie.h"
#include "tokenizer/spec.h"
#include "tokenizer/steps.h"

namespace tokenmill {

/// The tokens that are cut out of text before the model sees it.
class AddedTokens {
 public:
  struct Entry {
    AddedToken token;
    TokenId id;
    /// The content as it is searched for and decoded: normalized, if the token is.
    std::string text;
    /// Stays set if the token is listed again without the flag.
    bool is_special;
  };

  /// Tokens that are not normalized are found in the raw text, the others after the normalizer.
  enum class Round { raw, normalized };

  using OnToken = FunctionRef<void(const Entry& entry, const Text& matched)>;

  AddedTokens(std::span<const AddedToken> tokens, const Model& model, std::span<const Step> normalizer);

  /// Reports the tokens of one round in non-empty text, and the text between them, in order.
  void split(Round round, const Text& text, bool skip_special, OnText on_text, OnToken on_token) const;

  /// Whether the text of any token, of either round, stands anywhere in `text`.
  bool occur_in(std::string_view text) const;

  bool has_any(Round round) const { return finders_[static_cast<int>(round)].has_any; }
  const Entry* find(std::string_view content) const;
  const Entry* find(TokenId id) const;
  /// By ascending id.
  std::span<const Entry> entries() const { return entries_; }

 private:
  struct Finder {
    bool has_any = false;
    simd::ByteSet first_bytes;
    simd::ByteSet second_bytes;
    Trie trie;

    /// Moves `at` to the next match. One of size 0 means that there is none.
    Trie::Match next(std::string_view text, std::size_t& at) const;
  };

  Finder make_finder(bool normalized) const;

  std::vector<Entry> entries_;
  std::map<std::string, TokenId, std::less<>> ids_;
  Finder finders_[2];
};

}  // namespace tokenmill
