#pragma once

#include <memory>

#include "encoders/encoder.h"

namespace tokenmill {

/// One row for each document: the tokenizer's own special tokens around its ids, and an end-of-document id.
std::unique_ptr<Encoder> make_text_encoder(const Tokenizer& tokenizer, const RowOptions& options);

}  // namespace tokenmill
