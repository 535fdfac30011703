#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace tokenmill {

/// The row numbers in a file, or in standard input for "-". Blanks, commas and brackets may stand between
/// them, and "#" starts a comment. Throws DataError for anything else, and for a row that is not below
/// `rows`.
std::vector<std::uint64_t> read_row_numbers(const std::string& file, std::uint64_t rows);

}  // namespace tokenmill
