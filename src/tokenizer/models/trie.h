#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "tokenizer/models/vocabulary.h"

namespace tokenmill {

/// A double-array trie from texts to numbers: one memory access for each byte followed.
class Trie {
 public:
  struct Key {
    std::string_view text;
    std::uint32_t value;
  };
  struct Match {
    std::size_t size = 0;
    std::uint32_t value = kNoToken;
  };

  Trie() : Trie(std::vector<Key>()) {}
  /// Of equal keys the last counts. An empty key is never found.
  explicit Trie(std::vector<Key> keys);

  /// Calls visit(match) for each key that `text` starts with, the shortest first.
  template <typename Visit>
  void for_each_prefix(std::string_view text, const Visit& visit) const {
    const Unit* units = units_.data();
    std::uint32_t node = 0;
    for (std::size_t size = 0; size < text.size();) {
      const std::uint32_t child = units[node].base + static_cast<unsigned char>(text[size++]);
      if (units[child].parent != node) return;
      node = child;
      if (units[node].value != kNoToken) visit(Match{size, units[node].value});
    }
  }

  /// Of size 0 if there is none.
  Match longest_prefix(std::string_view text) const {
    Match longest;
    for_each_prefix(text, [&](Match match) { longest = match; });
    return longest;
  }

  void visit_tables(CompiledTables& compiled) { compiled(units_); }

 private:
  struct Unit {
    std::uint32_t base = 0;
    std::uint32_t parent = kNoToken;
    std::uint32_t value = kNoToken;
  };
  class Builder;

  Table<Unit> units_;
};

}  // namespace tokenmill
