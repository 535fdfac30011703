#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

#include "records/byte_stream.h"

namespace tokenmill {

class FileStream;
struct ReadOptions;

enum class Compression { none, gzip, zstd, xz, bzip2, zip };

std::string_view name_of(Compression compression);

/// Goes by a stream's first ten bytes. Never zip, which cannot be read as a stream.
Compression compression_of(std::string_view head);
/// By a file name's last extension.
Compression compression_by_name(std::string_view name);
/// The name less its extensions of compression.
std::string_view without_compression(std::string_view name);

/// Reads any number of members, frames or streams, one after another. `file` lies under `packed`.
std::unique_ptr<ByteStream> decompress(InputStream packed, FileStream& file, Compression compression,
                                       const ReadOptions& options);

/// Replaces `out` with one gzip member or zstd frame. Such pieces can be joined into one file.
void compress(std::string_view bytes, Compression compression, Buffer<char>& out);

}  // namespace tokenmill
