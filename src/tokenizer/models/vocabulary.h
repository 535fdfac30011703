#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tokenizer/compiled/compiled_tables.h"
#include "tokenmill/tokenizer.h"

namespace tokenmill {

/// Ids must stay below this, so that two of them and a merge's rank fit one word.
inline constexpr TokenId kIdLimit = 1 << 21;
inline constexpr TokenId kNoToken = static_cast<TokenId>(-1);

/// Tokens and their ids, both ways. Ids may have gaps.
class Vocabulary {
 public:
  Vocabulary() { slots_.edit().resize(64); }

  /// A token given twice has the later id, though both ids still lead to it.
  /// Throws TokenizerError from kIdLimit on.
  void add(std::string_view token, std::uint64_t id);

  /// kNoToken if there is none.
  TokenId find(std::string_view token) const;
  /// The same for many tokens. It overlaps their cache misses, and is three times as fast on a large
  /// vocabulary.
  void find_all(std::span<const std::string_view> tokens, TokenId* ids) const;
  std::optional<std::string_view> token(TokenId id) const {
    if (id >= entry_by_id_.size() || entry_by_id_[id] == kNoToken) return std::nullopt;
    return text_of(entries_[entry_by_id_[id]]);
  }

  /// The number of different tokens.
  std::size_t size() const { return entries_.size(); }
  std::size_t id_limit() const { return entry_by_id_.size(); }
  /// Whether an id was given twice.
  bool has_shared_ids() const { return has_shared_ids_; }
  std::size_t longest_token() const { return longest_token_; }

  /// Calls visit(token, id) for each different token, in the order of their first adding.
  template <typename Visit>
  void for_each(const Visit& visit) const {
    for (const Entry& entry : entries_) visit(text_of(entry), entry.id);
  }

  void visit_tables(CompiledTables& compiled) {
    compiled(texts_, entries_, entry_by_id_, slots_, longest_token_, has_shared_ids_);
  }

 private:
  struct Entry {
    std::uint32_t offset;
    std::uint32_t size;
    TokenId id;
    std::uint32_t hash;
  };

  std::string_view text_of(const Entry& entry) const { return {texts_.data() + entry.offset, entry.size}; }
  /// The slot that holds the token, or the free one where it belongs.
  std::size_t slot_of(std::string_view token, std::uint32_t hash) const;
  void grow();

  Table<char> texts_;
  Table<Entry> entries_;
  Table<std::uint32_t> entry_by_id_;
  /// The top bits of a hash over an entry's number plus one; 0 is free.
  Table<std::uint32_t> slots_;
  std::size_t longest_token_ = 0;
  bool has_shared_ids_ = false;
};

}  // namespace tokenmill
