#pragma once

#include <memory>

#include "records/file_stream.h"
#include "records/framing.h"

namespace tokenmill {

/// Reads the records of a text format. `file` is at the bottom of `stream`, which owns it.
std::unique_ptr<RecordReader> read_frames(InputStream stream, FileStream& file, TextFormat format,
                                          const ReadOptions& options, ReadControl& control,
                                          const Position* resume);

}  // namespace tokenmill
