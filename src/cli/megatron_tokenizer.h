#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "cli/command.h"
#include "encoders/megatron_encoder.h"

namespace tokenmill::cli {

/// The flags with which Megatron's scripts choose a tokenizer.
class MegatronTokenizerFlags {
 public:
  void add_to(std::vector<Flag>& flags);
  /// Throws std::invalid_argument if a flag that the type needs is missing.
  MegatronTokenizer load(const Plugins& plugins) const;
  /// Empty unless the type takes one.
  std::string sentencepiece_file() const;

 private:
  Tokenizer load_vocabulary_files(const TokenizerOptions& options) const;
  Tokenizer load_ranks() const;
  std::string need(const std::string& value, const char* flag) const;

  std::string type_;
  std::string model_;
  std::string vocab_file_;
  std::string merge_file_;
  std::optional<std::uint64_t> vocab_size_;
  std::vector<std::string> special_tokens_;
  bool add_special_tokens_ = true;
  std::string tiktoken_pattern_ = "v2";
  std::uint64_t tiktoken_special_count_ = 1000;
  std::optional<TokenId> null_eod_;
  std::optional<TokenId> sentencepiece_eod_;
};

}  // namespace tokenmill::cli
