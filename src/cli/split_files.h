#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

#include "base/file.h"
#include "base/function_ref.h"
#include "tokenmill/dataset.h"

namespace tokenmill::cli {

/// The file appears only when it is whole.
void write_whole(const std::filesystem::path& path, FunctionRef<void(const File&)> write);

/// Writes one split's file in that way, and says so. `write` returns what it wrote,
/// in words. A split of size 0 gets no file.
void write_split(const std::filesystem::path& path, std::uint64_t size,
                 FunctionRef<std::string(const File&)> write);

/// Writes the rows of each split into a folder, as train, validation and test with the given extension.
/// `write` gets the first row and the one after the last.
void write_row_splits(const std::filesystem::path& folder, std::string_view extension, std::string_view split,
                      const Dataset& dataset,
                      FunctionRef<void(std::uint64_t, std::uint64_t, const File&)> write);

}  // namespace tokenmill::cli
