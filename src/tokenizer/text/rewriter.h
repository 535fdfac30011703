#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string_view>

#include "base/scratch.h"
#include "tokenizer/text/text.h"
#include "unicode/normal_forms.h"

namespace tokenmill {

/// Applies edits to a Text from left to right. Nothing is copied unless there is an edit.
class Rewriter {
 public:
  /// As an anchor: the empty place before the text.
  static constexpr std::size_t kBefore = static_cast<std::size_t>(-1);

  explicit Rewriter(const Text& source) : source_(source) {}

  const Text& source() const { return source_; }

  /// The new bytes count as coming from where the source's byte `anchor` came from.
  void replace(std::size_t begin, std::size_t end, std::string_view content, std::size_t anchor);
  void remove(std::size_t begin, std::size_t end) { replace(begin, end, {}, begin); }

  /// Each new character comes from the next source character not yet consumed or, if it consumes none, from
  /// the last one consumed.
  void transform(std::size_t begin, std::size_t end, std::span<const unicode::NormalChar> chars);

  /// The result, valid while this Rewriter and its source live.
  Text finish();

 private:
  void copy_up_to(std::size_t end);
  void append(std::string_view content, std::size_t anchor);

  Text source_;
  std::size_t done_ = 0;
  std::size_t head_ = 0;
  std::optional<Scratch<char>> bytes_;
  std::optional<Scratch<Span>> sources_;
};

}  // namespace tokenmill
