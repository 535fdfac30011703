#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <string_view>

#include "base/function_ref.h"
#include "encoders/chat/conversation.h"
#include "tokenmill/tokenizer.h"

namespace tokenmill::chat {

/// Stands in a row for a hook's ids, until they are put in.
inline constexpr TokenId kMediaMark = std::numeric_limits<TokenId>::max();
inline constexpr std::string_view kMediaSlot = "{{MEDIA}}";

struct FoundTag {
  std::size_t at = std::string_view::npos;
  Medium medium = Medium::image;
};

/// The first media tag from `from` on.
FoundTag find_tag(std::string_view text, std::size_t from = 0);

/// Replaces the media tags in the texts of one row, which must come in the row's order.
class TagWriter {
 public:
  enum class Piece : std::uint8_t {
    text,  ///< Part of the given text, with its weight.
    tag,   ///< Text of weight 0.
    mark,  ///< No text, but the id kMediaMark, of weight 0.
  };

  explicit TagWriter(const Conversation& conversation) : conversation_(conversation) {}

  /// The pieces borrow from `text` and from the conversation. A tag without an item stays text.
  void write(std::string_view text, FunctionRef<void(Piece, std::string_view)> add);

 private:
  const Conversation& conversation_;
  std::array<std::size_t, 3> used_{};
};

}  // namespace tokenmill::chat
