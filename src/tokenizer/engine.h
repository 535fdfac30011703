#pragma once
// Interface for the other layers; the private part follows with the implementation.

#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/buffer.h"
#include "tokenmill/tokenizer.h"

namespace tokenmill {

struct EncodeOptions {
  /// Treat the text of special tokens as ordinary text.
  bool split_special_tokens = false;
};

/// What a Tokenizer is made of. Immutable and safe to share between threads; it needs no per-thread object.
class TokenizerEngine {
 public:
  /// Appends the ids of `text`, without the post-processor's ids. The text must be valid UTF-8 and needs no
  /// padding. Returns how many special tokens were met inside it.
  std::size_t encode(std::string_view text, Buffer<TokenId>& ids, const EncodeOptions& options = {}) const;

  /// Appends the text of `ids`, which is always valid UTF-8.
  void decode(std::span<const TokenId> ids, Buffer<char>& text, bool skip_special_tokens = false) const;

  /// The ids that the post-processor puts before and after a single text.
  std::span<const TokenId> prefix_ids() const;
  std::span<const TokenId> suffix_ids() const;

  /// The end-of-sequence token, where the files tell it.
  std::optional<TokenId> eos_id() const;

  /// Files, by name, that load as this tokenizer from a folder of their own.
  std::map<std::string, std::string_view> files() const;

  /// A hash of those files and of the load options that change ids.
  std::string fingerprint() const;
};

}  // namespace tokenmill
