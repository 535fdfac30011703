#pragma once

#include <memory>
#include <span>
#include <string>

#include "encoders/encoder.h"

namespace tokenmill {

/// Adds a column for each of `fields`, given as NAME or NAME:TYPE, to the rows of another encoder.
/// Throws std::invalid_argument.
std::unique_ptr<Encoder> keep_fields(std::unique_ptr<Encoder> encoder, std::span<const std::string> fields);

/// Whether one of those fields becomes a column of this name.
bool is_kept(std::string_view name, std::span<const std::string> fields);

}  // namespace tokenmill
