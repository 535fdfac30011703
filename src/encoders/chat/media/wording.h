#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"
#include "encoders/chat/media/rules.h"

namespace tokenmill::chat {

/// A medium's text, in which each run is still a single token.
struct MediaText {
  /// Empty if the medium is one run and nothing else.
  std::string text;
  /// The length of each run.
  std::vector<std::uint64_t> runs;
  /// What follows the text, and is encoded one character at a time.
  std::string letters;
};

/// The markers, numbers and times that a model writes around its runs. docs/media.md lists the keys.
class Wording {
 public:
  Wording() = default;
  /// `given` is null, a text or an object. `tokens` has the values of {{boi_token}} and the like. Throws
  /// JsonError.
  Wording(const Json& given, const Json& tokens);

  /// `index` is the medium's position among the row's of its type. Throws BadRecord for too many tokens.
  MediaText write(const MediaLayout& layout, std::string_view token, std::size_t index) const;

 private:
  class Writer;

  bool is_plain_ = true;
  std::string start_;
  std::string head_;
  std::string cell_;
  std::string cell_gap_;
  std::string row_gap_;
  std::string tail_;
  std::string whole_;
  std::string frame_gap_;
  std::string letters_;
};

/// Replaces each {{name}} that `tokens` has. Throws JsonError for any other but a wording's variables.
std::string with_tokens(std::string_view text, const Json& tokens);

}  // namespace tokenmill::chat
