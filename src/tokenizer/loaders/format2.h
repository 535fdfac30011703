#pragma once

#include "tokenizer/spec.h"

namespace tokenmill {

/// Rewrites the stages and model options of a tokenizer.json of format 2.0 in the terms of format 1.0.
void convert_format2(const Json& piece_normalizer, TokenizerSpec& spec);

}  // namespace tokenmill
