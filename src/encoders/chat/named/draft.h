#pragma once

#include <optional>
#include <span>
#include <vector>

#include "encoders/chat/chat_format.h"
#include "encoders/chat/placed_tokens.h"
#include "jinja/strings.h"

namespace tokenmill::chat::named {

/// A row before it is encoded. The marks of its text tell the record's bytes from the template's.
struct Draft {
  /// The text up to `end`, or else ids.
  struct Stretch {
    std::size_t end;
    float weight;
    std::span<const TokenId> ids{};
  };

  jinja::MarkedText written;
  std::vector<Stretch> stretches;
};

/// With what the conversation's media tags stand for in their place.
Draft with_media_written(const Draft& draft, const Conversation& conversation);

/// Encodes each run of text of one weight on its own.
class DraftEncoder {
 public:
  /// With `keeps_data_plain`, special tokens within the record's text are encoded as ordinary text.
  DraftEncoder(const Tokenizer& tokenizer, bool keeps_data_plain);

  /// Sets the ids and the weights.
  Row encode(const Draft& draft) const;

 private:
  std::size_t count_markers_in_data(const Draft& draft) const;
  std::vector<TokenId> encode_plainly(const Draft& draft, Range run) const;

  Tokenizer tokenizer_;
  std::optional<TokenPlacer> plain_;
};

}  // namespace tokenmill::chat::named
