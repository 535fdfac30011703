#pragma once

#include <cstddef>
#include <span>
#include <string_view>

#include "base/scratch.h"
#include "curation/filter/characters.h"
#include "curation/filter/words.h"

namespace tokenmill::filter {

/// A text, and the parts of it that several rule sets need. Each is found when first asked for.
class Document {
 public:
  /// The text must be valid UTF-8, and outlive this.
  explicit Document(std::string_view text) : text_(text), script_(main_script(text)) {}

  std::string_view text() const noexcept { return text_; }
  Script script() const noexcept { return script_; }
  std::span<const Word> words();
  /// As Python's str.splitlines() gives them.
  std::span<const std::string_view> lines();

  void replace_text(std::string_view text);

 private:
  std::string_view text_;
  Script script_;
  Scratch<Word> words_;
  Scratch<std::string_view> lines_;
};

}  // namespace tokenmill::filter
