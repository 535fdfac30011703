#pragma once

#include <string_view>

#include "tokenizer/normalizers/normalizer.h"

namespace tokenmill {

/// Applies a SentencePiece character map as `tokenizers` does: by grapheme cluster, and by the shortest rule.
NormalizerPtr precompiled(std::string_view base64_charsmap);

}  // namespace tokenmill
