#pragma once

#include <array>
#include <memory>
#include <string_view>
#include <vector>

#include "base/buffer.h"
#include "base/json.h"
#include "tokenizer/models/vocabulary.h"
#include "tokenizer/text/text.h"

namespace tokenmill {

struct Merge {
  TokenId left;
  TokenId right;
  TokenId result;
};

/// The "model" of a tokenizer.json, with its large parts in compact form.
struct ModelSpec {
  /// Its "type" and every other field but "vocab" and "merges".
  Json options;
  Vocabulary vocabulary;
  /// For BPE, by rank.
  Table<Merge> merges;
  /// For Unigram, by id.
  std::vector<double> scores;

  using TokenPair = std::pair<std::string_view, std::string_view>;

  /// Adds merges in the order of their ranks. The options must be set and the vocabulary complete.
  /// Throws TokenizerError if a token, or the result of a merge, is missing.
  void add_merges(std::span<const TokenPair> pairs);

  /// Fills this spec, which is still empty, and returns what `read` does: by calling that, or from a compiled
  /// file of an earlier call for the same kind and text.
  Json read_once(std::string_view kind, std::string_view text, FunctionRef<Json()> read);

  /// All but the options.
  void visit_tables(CompiledTables& compiled) { compiled(vocabulary, merges, scores); }
};

/// Turns one piece of text into ids.
class Model {
 public:
  explicit Model(ModelSpec spec) : spec_(std::move(spec)) {}
  Model(const Model&) = delete;
  Model& operator=(const Model&) = delete;
  virtual ~Model() = default;

  /// Appends the ids of a piece that is not empty and, unless `spans` is null, the bytes of each in the
  /// piece. Throws TokenizerError if the piece needs an unknown token that the vocabulary lacks.
  virtual void encode(std::string_view piece, Buffer<TokenId>& ids, Buffer<Span>* spans) const = 0;

  /// Appends the ids of many pieces, and says where those of each end. With `as_bytes`, they are those that
  /// encode() gives for the pieces spelled in the byte alphabet.
  virtual void encode_all(std::span<const std::string_view> pieces, bool as_bytes, Buffer<TokenId>& ids,
                          std::size_t* ends) const;

  /// The token to show for an id that encode() gave for the text `matched`.
  virtual std::string_view token_for(TokenId id, std::string_view matched) const;

  /// The size that the reference reports, which is also the first id that it gives to an added token.
  virtual std::size_t size() const { return vocabulary().size(); }

  const ModelSpec& spec() const { return spec_; }
  const Vocabulary& vocabulary() const { return spec_.vocabulary; }

 protected:
  /// As compile_once(), for tables that follow from the spec.
  void compile_tables(FunctionRef<void(CompiledTables&)> tables, FunctionRef<void()> compile);
  /// The ids of <0x00> to <0xFF>, or kNoToken.
  std::array<TokenId, 256> fallback_ids() const;
  /// Returns `id`, unless that is kNoToken.
  static TokenId require_unknown(TokenId id, std::string_view text);

 private:
  ModelSpec spec_;
};

/// Throws TokenizerError for a model that cannot be reproduced, and JsonError for malformed options.
std::shared_ptr<const Model> make_model(ModelSpec spec);

}  // namespace tokenmill
