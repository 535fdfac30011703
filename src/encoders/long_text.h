#pragma once

#include <span>
#include <string_view>

#include "base/function_ref.h"
#include "encoders/encoder.h"
#include "tokenizer/engine.h"

namespace tokenmill {

/// Hands the ids of a text to `take`, in order, and returns how many special tokens were met. A long text is
/// cut where that changes no id, so that it takes all threads and little memory.
std::size_t encode_text(const TokenizerEngine& engine, std::string_view text, const EncodeOptions& options,
                        const EncoderOutput& output, FunctionRef<void(std::span<const TokenId>)> take);

}  // namespace tokenmill
