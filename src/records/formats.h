#pragma once

#include <memory>
#include <string_view>

#include "records/input.h"

namespace tokenmill {

/// Empty means automatic. Throws std::invalid_argument.
InputFormat format_named(std::string_view name);

/// The value of --input-format for a format that is not automatic.
std::string_view name_of(InputFormat format);

/// The format that a file's extension names, ignoring those of compression such as .gz.
InputFormat format_by_name(std::string_view path);

/// Starts at the beginning, or at a Chunk::next of the same input and options. All arguments but `resume`
/// must outlive the reader.
std::unique_ptr<RecordReader> open_reader(const Input& input, const ReadOptions& options,
                                          ReadControl& control, const Position* resume = nullptr);

}  // namespace tokenmill
