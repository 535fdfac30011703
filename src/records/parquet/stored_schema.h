#pragma once

#include <string_view>
#include <vector>

namespace tokenmill::parquet {

/// Arrow's writers add their own schema to a footer, in base64. It may turn integers into durations, or texts
/// into JSON. Returns for each top-level column whether it stays a plain text or number. Throws BadRecord.
std::vector<bool> plain_columns_of(std::string_view stored_schema);

}  // namespace tokenmill::parquet
