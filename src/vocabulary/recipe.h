#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tokenizer/spec.h"
#include "vocabulary/training.h"

namespace tokenmill::vocabulary {

/// All of the future tokenizer that does not depend on the text.
struct Recipe {
  /// Throws std::invalid_argument for bad options, and TokenizerError for a base that is no plain BPE.
  explicit Recipe(const TrainingOptions& options);

  /// The tokenizer, once `model` has been learned.
  Tokenizer finish(ModelSpec model) const;

  std::uint64_t vocab_size;
  std::optional<Tokenizer> base;
  bool extends;
  /// The model before any character or merge is added: its reserved tokens, or all of an extended base.
  ModelSpec start;
  Stages stages;
  Json config;
  /// Whether a step spells the text in the byte alphabet.
  bool is_byte_level = true;

 private:
  void start_plain();
  void start_like(const TokenizerEngine& engine);
  void start_from(const TokenizerEngine& engine);
  void add_special_token(const std::string& text);
  void add_fallback_tokens();
  /// Gives the token the next id, unless it has one.
  void reserve(const std::string& token);
};

/// As in <0x0A>.
std::string fallback_token(unsigned char byte);

}  // namespace tokenmill::vocabulary
