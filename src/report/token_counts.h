#pragma once

#include <span>
#include <string>

#include "base/json.h"
#include "pipeline/count.h"

namespace tokenmill {

/// What `tokenmill count` prints: a list with an object for each tokenizer, or a table.
Json to_json(std::span<const TokenCount> counts);
std::string to_text(std::span<const TokenCount> counts);

}  // namespace tokenmill
