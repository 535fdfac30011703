#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tokenmill/error.h"

namespace tokenmill {

class TokenizerEngine;

using TokenId = std::uint32_t;

/// Ragged rows of ids over one buffer. Copies share the buffer.
struct TokenRows {
  std::shared_ptr<const TokenId> ids;
  /// Row i is ids[offsets[i]] up to ids[offsets[i + 1]].
  std::vector<std::uint64_t> offsets{0};
  /// How often the texts spelled a special token and got its id.
  std::uint64_t special_token_hits = 0;

  std::size_t size() const noexcept { return offsets.size() - 1; }
  std::span<const TokenId> operator[](std::size_t row) const noexcept {
    return {ids.get() + offsets[row], ids.get() + offsets[row + 1]};
  }
};

/// Fetches a hub model's tokenizer files and returns the local folder that holds them.
using HubDownloader =
    std::function<std::filesystem::path(const std::string& id, const std::string& revision)>;

struct TokenizerOptions {
  /// A hub model's branch, tag or commit; empty means its main branch.
  std::string revision;
  /// False gives the ids of transformers 4's slow tokenizers.
  bool use_fast = true;
  /// Without one, a hub id is looked up in the hub's cache folder only.
  HubDownloader download;
  /// The split pattern of a tiktoken file that is not a well-known one: a name such as "o200k", or a regex.
  std::string pattern = {};
  /// Overrides the setting of this name in a model's configuration, as it does in transformers.
  std::optional<bool> add_prefix_space = {};
};

struct EncodeBatchOptions {
  bool add_special_tokens = true;
  /// 0 means every core that the process may use.
  unsigned threads = 0;
  /// Called on the calling thread several times a second. It may throw to stop the work.
  std::function<void()> poll;
};

/// An immutable tokenizer. Copies are cheap, and any number of threads may share one.
class Tokenizer {
 public:
  /// `name` is a tokenizer file, a model folder or a hub id.
  /// Throws TokenizerError, naming the feature, for anything whose ids cannot be reproduced exactly.
  static Tokenizer load(const std::string& name, const TokenizerOptions& options = {});

  /// Throws std::invalid_argument if the text is not UTF-8.
  std::vector<TokenId> encode(std::string_view text, bool add_special_tokens = true) const;

  /// Encodes the texts on several threads; row i belongs to text i. Throws as encode() does.
  TokenRows encode_batch(std::span<const std::string_view> texts,
                         const EncodeBatchOptions& options = {}) const;

  /// Ids outside the vocabulary are skipped, and bytes that form no character become U+FFFD.
  std::string decode(std::span<const TokenId> ids, bool skip_special_tokens = false) const;

  std::optional<TokenId> token_to_id(std::string_view token) const;
  std::optional<std::string> id_to_token(TokenId id) const;

  /// The highest id plus one, added tokens included.
  std::size_t id_limit() const noexcept;

  /// The name that was given to load().
  const std::string& name() const noexcept;

  /// Whether text that spells a special token is encoded as ordinary text. Few configurations ask for that.
  bool splits_special_tokens() const noexcept { return splits_special_tokens_; }
  [[nodiscard]] Tokenizer with_split_special_tokens(bool split) const;

  /// Writes files that transformers and load() both read with the same ids, and returns their paths.
  std::vector<std::filesystem::path> save(const std::filesystem::path& folder) const;

  /// Not part of the public interface: these two serve tokenmill's own layers, and may change.
  explicit Tokenizer(std::shared_ptr<const TokenizerEngine> engine);
  const TokenizerEngine& engine() const noexcept { return *engine_; }

 private:
  std::shared_ptr<const TokenizerEngine> engine_;
  bool splits_special_tokens_;
};

/// Decodes ids as they arrive, without ever splitting a character. For one thread at a time.
class DecodeStream {
 public:
  explicit DecodeStream(Tokenizer tokenizer, bool skip_special_tokens = false);

  /// The text that these ids complete, which may be empty.
  std::string step(std::span<const TokenId> ids);

  /// What was held back, with U+FFFD for an unfinished character. The stream then starts afresh.
  std::string finish();

 private:
  std::string release(const std::string& text);

  Tokenizer tokenizer_;
  bool skip_special_tokens_;
  /// A few ids whose text is out, as context, and then those that are held back.
  std::vector<TokenId> ids_;
  std::size_t context_size_ = 0;
  std::string context_text_;
  std::size_t held_at_last_try_ = 0;
};

}  // namespace tokenmill
