#pragma once

#include "encoders/row_options.h"

namespace tokenmill {

/// The type that the options ask for, or else Megatron's. Throws std::invalid_argument if ids would not fit.
Dtype choose_id_dtype(const Tokenizer& tokenizer, const RowOptions& options);

}  // namespace tokenmill
