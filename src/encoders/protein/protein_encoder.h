#pragma once

#include <memory>

#include "encoders/encoder.h"

namespace tokenmill {

/// One row for each sequence, upper-cased, with its FASTA header. docs/proteins.md has the rules.
std::unique_ptr<Encoder> make_protein_encoder(const Tokenizer& tokenizer, const RowOptions& options,
                                              const ProteinOptions& protein);

}  // namespace tokenmill
