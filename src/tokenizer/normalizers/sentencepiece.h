#pragma once

#include "tokenizer/normalizers/normalizer.h"

namespace tokenmill {

/// The sentencepiece library's normalizer: the longest rule of the character map wins, and "protected" texts
/// stay as they are. It may "squeeze" runs of spaces and add one as "prefix" or "suffix"; each becomes
/// "space".
NormalizerPtr sentencepiece_normalizer(const Json& json);

/// Drops the one space or marker before a special token at the start of the input, as the slow Llama
/// tokenizer does without its legacy flag. "tokens" lists all added tokens, with "special" and "lstrip".
NormalizerPtr drop_space_before_special(const Json& json);

}  // namespace tokenmill
