#pragma once

#include <vector>

#include "tokenmill/dataset.h"

namespace tokenmill {

/// Throws std::invalid_argument if an id has two meanings among the datasets. Their tokenizers may differ in
/// their files, or by tokens added to one of them. Bare pairs name no tokenizer, and always pass.
void check_one_vocabulary(const std::vector<Dataset>& datasets);

}  // namespace tokenmill
