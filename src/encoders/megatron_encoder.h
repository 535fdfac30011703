#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "encoders/encoder.h"

namespace tokenmill {

/// Any thread may call it.
using SentenceSplitter = std::function<std::vector<std::string>(std::string_view text)>;

/// A tokenizer as Megatron's wrappers use it.
struct MegatronTokenizer {
  /// Nothing for the null tokenizer, whose texts are ids with spaces between them.
  std::optional<Tokenizer> tokenizer;
  bool add_special_tokens = false;
  bool split_special_tokens = false;
  std::optional<TokenId> eod;
  std::size_t vocab_size = 0;
};

/// Makes what Megatron's preprocess_data.py does of one key: a document for each record, even an empty one,
/// with a row for each of its sentences that has ids. `options` must say what `split` does.
std::unique_ptr<Encoder> make_megatron_encoder(const MegatronTokenizer& tokenizer, const std::string& key,
                                               bool append_eod, SentenceSplitter split, Json options);

}  // namespace tokenmill
