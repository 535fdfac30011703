#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>

namespace tokenmill {

/// Reads a range of a file, local or remote. Fills `into` unless the file ends first, and returns the count.
using ReadAt = std::function<std::size_t(std::span<char> into, std::uint64_t offset)>;

/// Opens a file by its path inside one folder, local or remote. The result is empty if there is no such file.
using FileOpener = std::function<ReadAt(const std::string& name)>;

}  // namespace tokenmill
