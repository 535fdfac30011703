#pragma once

#include <span>
#include <string_view>

#include "base/function_ref.h"
#include "tokenizer/loaders/model_files.h"

namespace tokenmill {

enum class MergeLines {
  all_but_version,
  /// The slow GPT-2 tokenizer drops the first line and all behind the last line end, whatever they hold.
  all_but_ends,
};

/// Reads vocab.json and merges.txt. The model's options must be set.
void read_vocabulary_and_merges(ModelFiles& files, MergeLines kept, ModelSpec& model);

/// Reads vocab.txt: a token on each line, which gives its id.
void read_token_lines(ModelFiles& files, Vocabulary& vocabulary);

/// For vocabularies that come without merges: adds one for every way to cut each of `results`, in that order,
/// into two tokens that `may_merge`.
void add_merges_by_cutting(std::span<const TokenId> results, FunctionRef<bool(TokenId)> may_merge,
                           ModelSpec& model);

}  // namespace tokenmill
