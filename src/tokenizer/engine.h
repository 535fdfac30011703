#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/buffer.h"
#include "tokenizer/added_tokens.h"
#include "tokenizer/cache/piece_cache.h"
#include "tokenizer/decoders/decoder.h"
#include "tokenizer/plan.h"
#include "tokenizer/post_processor.h"
#include "tokenizer/spec.h"
#include "tokenmill/tokenizer.h"

namespace tokenmill {

struct EncodeOptions {
  /// Treat the text of special tokens as ordinary text.
  bool split_special_tokens = false;
  /// The text goes on after an added token, and so gets nothing that only the start of a text does.
  bool follows_token = false;
  /// Put the post-processor's ids around each text.
  bool add_special_tokens = false;
  /// Treat the text of all added tokens, special or not, as ordinary text.
  bool split_added_tokens = false;
};

/// What is known of one of several texts that were encoded together.
struct EncodedText {
  /// In the ids.
  std::size_t end;
  std::size_t special_tokens;
};

/// What a Tokenizer is made of. Immutable and safe to share between threads; it needs no per-thread object.
class TokenizerEngine {
 public:
  /// Engines may share a model. Throws TokenizerError for a stage that cannot be reproduced, and JsonError
  /// for a malformed one.
  TokenizerEngine(std::shared_ptr<const Model> model, Stages stages, TokenizerSource source);

  /// Appends the ids of `text`, which must be valid UTF-8 and needs no
  /// padding. Returns how many special tokens were met inside it.
  std::size_t encode(std::string_view text, Buffer<TokenId>& ids, const EncodeOptions& options = {}) const;

  /// The same for several texts, which is much faster if they are short.
  void encode_all(std::span<const std::string_view> texts, Buffer<TokenId>& ids, EncodedText* results,
                  const EncodeOptions& options = {}) const;

  /// The same tokens with their offsets, not yet trimmed. It runs every step as written, and is much slower.
  std::vector<TracedToken> trace(std::string_view text, const EncodeOptions& options = {}) const;

  /// Appends the text of `ids`, which is always valid UTF-8.
  void decode(std::span<const TokenId> ids, Buffer<char>& text, bool skip_special_tokens = false) const {
    decoder_.decode(ids, text, skip_special_tokens);
  }

  /// The ids that the post-processor puts before and after a single text.
  std::span<const TokenId> prefix_ids() const { return post_processor_.prefix_ids(); }
  std::span<const TokenId> suffix_ids() const { return post_processor_.suffix_ids(); }

  std::optional<TokenId> token_to_id(std::string_view token) const;
  std::size_t id_limit() const noexcept { return id_limit_; }

  /// The end-of-sequence token, where the files tell it.
  std::optional<TokenId> eos_id() const;

  /// Files, by name, that load as this tokenizer from a folder of their own.
  std::map<std::string, std::string_view> files() const;

  /// A hash of those files and of the load options that change ids.
  std::string fingerprint() const;

  /// What `make` gives. The last one is kept for its key, so that repeated
  /// builds that change this tokenizer alike share one cache and one set of files.
  Tokenizer variant(const std::string& key, FunctionRef<Tokenizer()> make) const;

  const std::shared_ptr<const Model>& model() const { return model_; }
  const Stages& stages() const { return stages_; }
  const TokenizerSource& source() const { return source_; }
  const AddedTokens& added_tokens() const { return added_; }
  const PostProcessor& post_processor() const { return post_processor_; }
  const Decoder& decoder() const { return decoder_; }

  /// Null if no scanner fits the steps.
  const Scanner* scanner() const { return plan_.scanner.get(); }
  Steps steps_before_scanner() const;

  /// For training, which takes the words and leaves out the model.
  const Plan& plan() const { return plan_; }
  /// Reports the text between the added tokens as the plan's scanner gets it, and returns their count.
  std::size_t prepare_for_scanner(std::string_view text, OnText on_part) const;

 private:
  /// Reports the added tokens, and the text between them after `normalizer`.
  void split_added(const Text& text, std::span<const Step> normalizer, const EncodeOptions& options,
                   OnText on_text, AddedTokens::OnToken on_token) const;
  /// Whether the texts lie end to end, and one look at them all shows that nothing happens to any before the
  /// scanner. For short texts that is much cheaper than a look at each.
  bool are_ready_to_scan(std::span<const std::string_view> texts) const;
  /// Returns the count of special tokens in the text.
  std::size_t add_text(std::string_view text, PieceStream& stream, const EncodeOptions& options) const;
  void add_scanned(std::string_view text, PieceStream& stream) const;
  /// `parts` is set if the pieces come from it.
  void encode_missed(std::span<const std::string_view> pieces, const WordParts* parts, Buffer<TokenId>& ids,
                     std::size_t* ends) const;

  std::shared_ptr<const Model> model_;
  Stages stages_;
  TokenizerSource source_;
  Steps input_normalizer_;
  Steps normalizer_;
  Steps pre_tokenizer_;
  AddedTokens added_;
  PostProcessor post_processor_;
  Decoder decoder_;
  /// The normalizer, if added tokens must be searched for after it. Otherwise it is part of the plan.
  std::span<const Step> before_plan_;
  Plan plan_;
  PieceCache cache_;
  std::size_t id_limit_;
  /// Written when first asked for, so that a series of changes stays cheap.
  mutable std::once_flag changed_files_written_;
  mutable std::map<std::string, std::string> changed_files_;
  mutable std::mutex variant_mutex_;
  mutable std::optional<std::pair<std::string, Tokenizer>> variant_;
};

}  // namespace tokenmill
