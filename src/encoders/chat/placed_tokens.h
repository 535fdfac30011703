#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "encoders/chat/control_tokens.h"
#include "encoders/chat/traced_chat.h"
#include "tokenizer/engine.h"

namespace tokenmill::chat {

struct PlacedTokens {
  std::vector<TokenId> ids;
  /// The bytes of the text that each came from.
  std::vector<Range> places;
  /// How many special tokens the data spelled, and got the id of.
  std::size_t markers_in_data = 0;
  /// And how many that became ordinary text.
  std::size_t controls_in_data = 0;

  /// The tokens that have any byte in the range.
  Range covering(Range bytes) const;
};

/// Encodes a text as a whole, and then finds where each token stands.
class TokenPlacer {
 public:
  /// Control tokens within the data are encoded as ordinary text.
  TokenPlacer(Tokenizer tokenizer, ControlTokens control);

  /// Throws BadRecord if the vocabulary has no other way to encode one.
  PlacedTokens encode(const TracedChat& chat) const;

 private:
  /// Null unless the token is an added one that the text spells out; an unknown character's is not.
  const AddedTokens::Entry* spelled_token(const PlacedTokens& tokens, std::size_t position) const;
  PlacedTokens with_plain_data(const TracedChat& chat, const PlacedTokens& tokens) const;
  void append(std::string_view text, Range part, const EncodeOptions& options, PlacedTokens& tokens) const;
  bool place_by_spelling(std::string_view text, std::size_t at, std::span<const TokenId> ids,
                         Range* places) const;
  void place_by_trace(std::string_view text, std::size_t at, const EncodeOptions& options,
                      Range* places) const;

  Tokenizer tokenizer_;
  ControlTokens control_;
  /// The bytes that each id usually stands for.
  std::string spellings_;
  std::vector<std::uint32_t> starts_;
  std::vector<bool> is_added_;
};

}  // namespace tokenmill::chat
