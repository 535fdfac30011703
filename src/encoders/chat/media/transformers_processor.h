#pragma once
// A model without a rule of its own is left to its processor in transformers, which only Python can reach.

#include <array>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "encoders/chat/conversation.h"
#include "encoders/chat/media/text_edits.h"
#include "tokenmill/tokenizer.h"

namespace tokenmill::chat {

/// Any thread may use one. Its calls throw std::invalid_argument for what costs only a record.
class TransformersProcessor {
 public:
  struct Reply {
    /// One for each item, in the items' order.
    std::vector<TextEdit> edits;
    /// All that the processor makes of the text.
    std::vector<TokenId> ids;
  };

  using Maker = std::function<std::unique_ptr<const TransformersProcessor>(
      const Tokenizer& tokenizer, const std::map<std::string, std::string>& settings)>;

  /// For all later encoders.
  static void lend(Maker maker) { lent() = std::move(maker); }
  /// Null if nobody has lent one. It loads nothing until it is asked about media.
  static std::unique_ptr<const TransformersProcessor> make(
      const Tokenizer& tokenizer, const std::map<std::string, std::string>& settings) {
    return lent() ? lent()(tokenizer, settings) : nullptr;
  }

  virtual ~TransformersProcessor() = default;

  /// That of transformers.
  virtual std::string version() const = 0;
  /// By medium; empty if the model takes no such medium.
  virtual std::array<std::string, 3> placeholders() const = 0;
  /// `text` has a placeholder for each item.
  virtual Reply process(std::string_view text, std::span<const MediaItem* const> items) const = 0;

 private:
  static Maker& lent() {
    static Maker maker;
    return maker;
  }
};

}  // namespace tokenmill::chat
