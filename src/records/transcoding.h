#pragma once

#include "records/byte_stream.h"

namespace tokenmill {

/// Drops a byte-order mark, and turns UTF-16 and UTF-32 into UTF-8. What is invalid in them stays invalid.
InputStream as_utf8(InputStream stream);

/// Turns the line ends of a file that has only CR into LF; with `crlf`, also every CR LF.
InputStream with_line_feeds(InputStream stream, bool crlf);

}  // namespace tokenmill
