#pragma once

#include <string>

#include "records/byte_stream.h"

namespace tokenmill {

/// Throws std::invalid_argument unless iconv knows the name. Empty means UTF-8.
void check_encoding(const std::string& name);

/// Converts from the encoding that a byte order mark names, or else from `encoding`, and drops the mark. What
/// is invalid there becomes invalid UTF-8, so that it makes its own record bad.
InputStream as_utf8(InputStream stream, const std::string& encoding = "");

/// Turns the line ends of a file that has only CR into LF; with `crlf`, also every CR LF.
InputStream with_line_feeds(InputStream stream, bool crlf);

}  // namespace tokenmill
