#pragma once

#include <string_view>

#include "tokenizer/spec.h"

namespace tokenmill {

/// Fills the model and the stages from the text of a tokenizer.json. Its truncation and padding are left out:
/// nothing is ever cut unless the caller asks. Throws JsonError or TokenizerError.
void read_tokenizer_json(std::string_view text, TokenizerSpec& spec);

}  // namespace tokenmill
