#pragma once

#include <memory>

#include "encoders/encoder.h"

namespace tokenmill {

/// The tokenizer's own ids around a text, and the one that ends a document. Throws TokenizerError if that is
/// not known.
AddedIds choose_added_ids(const Tokenizer& tokenizer, const RowOptions& options);

/// One row for each document: the tokenizer's own special tokens around its ids, and an end-of-document id.
std::unique_ptr<Encoder> make_text_encoder(const Tokenizer& tokenizer, const RowOptions& options);

}  // namespace tokenmill
