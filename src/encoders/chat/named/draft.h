#pragma once

#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "encoders/chat/chat_format.h"
#include "encoders/chat/named/definition.h"
#include "encoders/chat/placed_tokens.h"
#include "jinja/strings.h"

namespace tokenmill::chat::named {

/// A row before it is encoded. The marks of its text tell the record's bytes from the template's.
struct Draft {
  /// A span with one loss weight: the text up to `end`, or else token ids.
  struct Stretch {
    std::size_t end;
    float weight;
    std::span<const TokenId> ids{};
  };

  jinja::MarkedText written;
  std::vector<Stretch> stretches;
};

/// A copy of the draft in which each media tag is replaced by the template's text for it. Without
/// `has_marks`, the tags that stand for nothing but a run leave no trace.
Draft with_media_written(const Draft& draft, const Conversation& conversation, bool has_marks);
Draft without_newlines(const Draft& draft, const NewlineRule& rule);

/// Encodes each run of text of one weight on its own.
class DraftEncoder {
 public:
  /// Control tokens within the record's text are encoded as ordinary text.
  DraftEncoder(const Tokenizer& tokenizer, ControlTokens control)
      : tokenizer_(tokenizer), control_(std::move(control)) {}

  /// Sets the ids and the weights.
  Row encode(const Draft& draft) const;

 private:
  /// Counts the special tokens that get their ids, and returns whether the record's text spells a control
  /// token.
  bool survey_data(const Draft& draft, Notes& notes) const;
  std::vector<TokenId> encode_plainly(const Draft& draft, Range run) const;

  Tokenizer tokenizer_;
  ControlTokens control_;
  /// The placer is made on first use, since that is slow and few builds need it.
  mutable std::once_flag placer_made_;
  mutable std::optional<TokenPlacer> placer_;
};

}  // namespace tokenmill::chat::named
