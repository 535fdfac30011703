#pragma once

#include <cstdint>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/buffer.h"
#include "tokenizer/added_tokens.h"
#include "tokenizer/decoders/decoder_steps.h"

namespace tokenmill {

/// Turns ids into text. For the usual decoders that is one table look-up and one 16-byte store for each id.
class Decoder {
 public:
  /// The vocabulary and the added tokens must outlive the decoder.
  Decoder(const Json& json, const Vocabulary& vocabulary, const AddedTokens& added);

  void decode(std::span<const TokenId> ids, Buffer<char>& text, bool skip_special_tokens) const;

  /// Runs the steps on tokens given as text.
  std::string join(std::vector<std::string> tokens) const;

  /// The token that an id is decoded from.
  std::optional<std::string_view> token(TokenId id) const;

  /// What a token adds to the text, which may be a part of a character. Steps that need its neighbours are
  /// left out.
  std::string bytes_of(std::string_view token, bool is_first) const;

  /// What each id adds when it is not the first. Empty unless a text is those bytes end to end, apart from
  /// its start and from bytes that form no character. The views live as long as the decoder.
  std::vector<std::string_view> bytes_by_id() const;

  /// False for an id that decode() passes over.
  bool is_kept(TokenId id, bool skip_special_tokens) const;

 private:
  /// The bytes that a token adds when it is not the first.
  struct alignas(16) Entry {
    static constexpr std::uint8_t kSize = 15;
    /// `bytes` holds an index into long_texts_.
    static constexpr std::uint8_t kLong = 16;
    static constexpr std::uint8_t kSpecial = 32;

    char bytes[15];
    std::uint8_t tag;
  };

  bool is_special(std::string_view token) const;
  void fill_table() const;
  void append_entries(std::span<const TokenId> ids, Buffer<char>& text, bool skip_special_tokens) const;
  bool decode_by_table(std::span<const TokenId> ids, Buffer<char>& text, bool skip_special_tokens) const;

  const Vocabulary& vocabulary_;
  const AddedTokens& added_;
  std::vector<DecoderStep> steps_;

  // The table serves steps in this order: for each token; from tokens to bytes; fuse and strip the start.
  bool fits_table_ = false;
  std::size_t token_steps_ = 0;
  DecoderStep::Kind byte_step_ = DecoderStep::Kind::other;
  bool strips_start_ = false;

  mutable std::once_flag filled_;
  mutable std::vector<Entry> table_;
  mutable std::vector<std::string> long_texts_;
};

}  // namespace tokenmill
