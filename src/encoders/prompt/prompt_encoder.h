#pragma once

#include <memory>

#include "encoders/encoder.h"

namespace tokenmill {

/// Fills a template from a record's fields, as docs/prompts.md describes. Throws std::invalid_argument.
std::unique_ptr<Encoder> make_prompt_encoder(const Tokenizer& tokenizer, const RowOptions& options,
                                             const PromptOptions& prompt);

}  // namespace tokenmill
