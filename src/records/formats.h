#pragma once

#include <memory>
#include <string_view>

#include "records/input.h"

namespace tokenmill {

/// Empty means automatic. Throws std::invalid_argument.
InputFormat format_named(std::string_view name);

/// What a file's extension says, under any that names a compression.
InputFormat format_by_name(std::string_view path);

/// Starts at the beginning, or at a position that the same input and options gave. All arguments but `resume`
/// must outlive the reader.
std::unique_ptr<RecordReader> open_reader(const Input& input, const ReadOptions& options,
                                          ReadControl& control, const Position* resume = nullptr);

}  // namespace tokenmill
