#pragma once

#include <simdjson.h>

#include "base/json.h"

namespace tokenmill {

/// For readers that walk a large file with simdjson themselves and keep only its small parts as Json.
/// Throws simdjson::simdjson_error, or JsonError for nesting deeper than 128 levels.
Json to_json(simdjson::ondemand::value value, int depth = 0);

}  // namespace tokenmill
