#pragma once

#include <memory>
#include <string>

#include "tokenmill/tokenizer.h"

namespace tokenmill {

/// Finds, reads and builds a tokenizer. Every TokenizerError that it throws starts with `name`.
std::shared_ptr<const TokenizerEngine> load_engine(const std::string& name, const TokenizerOptions& options);

}  // namespace tokenmill
