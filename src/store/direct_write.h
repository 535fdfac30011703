#pragma once

#include <string_view>

#include "base/file.h"

namespace tokenmill {

/// Fills an empty file. Bytes that start at a page go straight to the disk where the file system allows it,
/// which saves copying them into the page cache. The file still needs its sync.
void write_directly(const File& file, std::string_view bytes);

}  // namespace tokenmill
