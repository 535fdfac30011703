#pragma once

#include <cstddef>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/buffer.h"
#include "store/manifest.h"
#include "tokenmill/tokenizer.h"

namespace tokenmill {

/// The text that a chat or prompt template writes into every row. It is learned by encoding made-up records
/// as the dataset's build did. Threads may share one.
class TemplateText {
 public:
  TemplateText(const Manifest& manifest, const Tokenizer& tokenizer);

  /// Whether the rows were made by a template at all.
  bool exists() const noexcept { return exists_; }

  /// Appends a decoded row without that text, and with a line break in the place of each piece. Returns how
  /// many of the appended bytes stand before the first user's turn: a system message, and tools.
  std::size_t strip(std::string_view row, Buffer<char>& text) const;

 private:
  void learn_chat(const Manifest& manifest, const Tokenizer& tokenizer);
  void learn_end_of_system(std::string_view piece, std::span<const std::string> of_plain_chat);
  void learn_prompt(const Manifest& manifest);
  void add_piece(std::string_view piece);
  void cut_pieces(std::string_view text, Buffer<char>& out) const;

  bool exists_ = false;
  /// By their first byte, the longest first.
  std::vector<std::vector<std::string>> pieces_{256};
  std::string opening_of_user_;
  /// Empty unless it stands nowhere else. Llama 2 has it inside the first turn.
  std::string end_of_system_;
  /// What stands before the first turn varies with the date and the tools, so it is known line by line.
  std::set<std::string, std::less<>> preamble_lines_;
  std::vector<std::string> starts_of_dated_lines_;
};

}  // namespace tokenmill
