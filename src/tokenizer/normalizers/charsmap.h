#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tokenmill {

/// SentencePiece's compiled normalization rules: a darts-clone trie from texts to their replacements.
class Charsmap {
 public:
  /// Throws TokenizerError if the bytes are not such a map.
  explicit Charsmap(std::string_view compiled);

  /// The replacement of the shortest rule that `text` starts with.
  std::optional<std::string_view> shortest(std::string_view text) const;

  struct Rule {
    std::size_t size;
    std::string_view content;
  };
  /// The longest rule that `text` starts with.
  std::optional<Rule> longest(std::string_view text) const;

 private:
  template <bool kLongest>
  std::optional<Rule> find(std::string_view text) const;

  std::vector<std::uint32_t> units_;
  std::string replacements_;
};

}  // namespace tokenmill
