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

 private:
  std::vector<std::uint32_t> units_;
  std::string replacements_;
};

}  // namespace tokenmill
