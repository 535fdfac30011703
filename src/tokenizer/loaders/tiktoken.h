#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "tokenizer/spec.h"

namespace tokenmill {

/// Whether a file starts like tiktoken's ranks: a token in base64, a space and a number.
bool is_rank_file(std::string_view text);

/// The special tokens that go with a well-known rank file, by id.
using RankFileTokens = std::map<TokenId, std::string>;

/// Fills the model and all stages but the added tokens. `pattern` is a known pattern's name or a regex, and
/// may be empty for a well-known file.
RankFileTokens read_rank_file(std::string_view text, const std::string& pattern, TokenizerSpec& spec);

/// Fills an empty model with tiktoken's ranks, from any kind of file.
class RankReader {
 public:
  explicit RankReader(ModelSpec& model) : model_(model) {}

  /// False if the token or the id is taken.
  bool add(std::string_view bytes, std::uint64_t id);
  /// Returns a hash that tells the known files apart. Throws JsonError unless each single byte has a rank.
  std::uint64_t finish();

 private:
  ModelSpec& model_;
  std::vector<TokenId> ids_;
  std::uint64_t digest_ = 0;
  std::size_t single_bytes_ = 0;
};

/// Sets all stages but the added tokens. `pattern` is a known pattern's name or a regex.
void set_rank_stages(std::string_view pattern, Stages& stages);

/// The token for an id that has none.
std::string placeholder(std::uint64_t id);

/// Adds special tokens with the given ids. Ids that they skip get placeholders, so that later tokens follow.
void add_rank_file_tokens(const RankFileTokens& tokens, TokenizerSpec& spec);

}  // namespace tokenmill
