#pragma once

#include <atomic>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "store/roles.h"
#include "tokenizer/engine.h"
#include "tokenmill/dataset.h"

namespace tokenmill {

/// Tells from a row's ids alone that its text cannot hold a phrase, so that few rows need decoding.
///
/// However the phrase is cut, some token covers each of its bytes, and agrees with it wherever the two
/// overlap. The filter picks a few bytes whose covering tokens are rare, looks for those, and compares the
/// neighbours of each that it meets. If no cut makes fewer than n tokens of those bytes, it need look at only
/// every nth id. Threads may share one.
class RowFilter {
 public:
  /// It passes rows that may hold any of `phrases`. `sample` is some of the data's ids; it only affects the
  /// speed. A row's text starts after at most `added` ids. The engine must outlive the filter.
  RowFilter(std::span<const std::string> phrases, const TokenizerEngine& engine, Decoding decoding,
            std::span<const TokenId> sample, std::size_t added);

  bool may_hold(const Cell& cell) const;

 private:
  /// A part of a phrase, and the first and last of the bytes in it to look for.
  struct Key {
    std::string text;
    std::size_t first;
    std::size_t last;
  };
  enum class Start : std::uint8_t { not_known, usual, unusual };

  void spell_residues();
  void add_key(std::string text, std::span<const TokenId> sample);
  bool starts_as_usual(TokenId id) const;
  template <std::size_t kStride, typename T>
  bool scan(std::span<const T> ids) const;
  template <typename T>
  bool may_hold_at(std::span<const T> ids, std::size_t position) const;

  const TokenizerEngine& engine_;
  std::size_t first_tokens_;
  /// By id. Empty if every row must be decoded.
  std::vector<std::string_view> bytes_;
  std::vector<std::string> residues_;
  std::vector<Key> keys_;
  std::size_t stride_ = SIZE_MAX;
  /// By id: whether to look closer. Its size is a power of two, so a mask keeps any id inside.
  std::vector<std::uint8_t> is_wanted_;
  mutable std::vector<std::atomic<Start>> starts_;
};

}  // namespace tokenmill
