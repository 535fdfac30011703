#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/json.h"
#include "tokenizer/trace.h"

namespace tokenmill {

/// The special tokens around one text or a pair, and the trimming of offsets.
class PostProcessor {
 public:
  struct Item {
    enum class Kind { first_text, second_text, special };

    Kind kind;
    std::uint32_t type_id = 0;
    /// For a special item.
    TokenId id = 0;
  };

  /// From a tokenizer.json post-processor, or null.
  explicit PostProcessor(const Json& json);

  /// Without special tokens, the reference leaves out the special items and keeps the rest.
  std::span<const Item> single() const { return single_; }
  std::span<const Item> pair() const { return pair_; }

  /// The special ids of single(), before and after the text.
  std::span<const TokenId> prefix_ids() const { return prefix_ids_; }
  std::span<const TokenId> suffix_ids() const { return suffix_ids_; }

  /// Takes outer whitespace off the offsets of one text's tokens, if the post-processor asks for that.
  void trim_offsets(std::span<TracedToken> tokens) const;

 private:
  void read(const Json& json);
  void set_templates(std::vector<Item> single, std::vector<Item> pair);

  std::vector<Item> single_;
  std::vector<Item> pair_;
  bool has_templates_ = false;
  std::vector<TokenId> prefix_ids_;
  std::vector<TokenId> suffix_ids_;
  /// For each trimming, whether it spares a single space at the start of the text.
  std::vector<bool> trims_;
};

}  // namespace tokenmill
