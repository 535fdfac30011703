#pragma once

#include <cstddef>
#include <memory>
#include <string_view>

#include "tokenizer/patterns/pattern.h"

namespace tokenmill {

/// One cutting of text into pieces.
class Splitter {
 public:
  /// What the plan for a fast path needs to know about a splitter that no Pattern describes.
  enum class Trait { none, drops_whitespace, isolates_punctuation, isolates_numerals };

  explicit Splitter(Trait trait = Trait::none) : trait_(trait) {}
  Splitter(const Splitter&) = delete;
  Splitter& operator=(const Splitter&) = delete;
  virtual ~Splitter() = default;

  /// Reports the pieces of non-empty text from left to right. None is empty.
  virtual void split(std::string_view text, OnRange on_piece) const = 0;

  Trait trait() const { return trait_; }

 private:
  Trait trait_;
};

using SplitterPtr = std::shared_ptr<const Splitter>;

class PatternSplitter final : public Splitter {
 public:
  /// What becomes of a match.
  enum class Behavior { removed, isolated, merged_with_previous, merged_with_next, contiguous };

  /// `invert` swaps the matches and the text between them.
  PatternSplitter(PatternPtr pattern, Behavior behavior, bool invert = false, Trait trait = Trait::none)
      : Splitter(trait), pattern_(std::move(pattern)), behavior_(behavior), invert_(invert) {}

  void split(std::string_view text, OnRange on_piece) const override;

  const Pattern& pattern() const { return *pattern_; }
  Behavior behavior() const { return behavior_; }
  bool inverts() const { return invert_; }

 private:
  PatternPtr pattern_;
  Behavior behavior_;
  bool invert_;
};

class FixedLengthSplitter final : public Splitter {
 public:
  explicit FixedLengthSplitter(std::size_t characters) : characters_(characters) {}

  void split(std::string_view text, OnRange on_piece) const override;

 private:
  std::size_t characters_;
};

/// Cuts where the script changes. Text before the first character of any script is dropped.
class ScriptSplitter final : public Splitter {
 public:
  void split(std::string_view text, OnRange on_piece) const override;
};

}  // namespace tokenmill
