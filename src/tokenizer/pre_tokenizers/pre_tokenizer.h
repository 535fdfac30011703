#pragma once

#include <string>

#include "base/json.h"
#include "tokenizer/steps.h"

namespace tokenmill {

/// The steps of a tokenizer.json pre-tokenizer, in order. Null gives none.
Steps parse_pre_tokenizer(const Json& json);

/// The "prepend_scheme" of a Metaspace pre-tokenizer or decoder: "always", "first" or "never".
std::string metaspace_scheme(const Json& json);

}  // namespace tokenmill
