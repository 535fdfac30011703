#pragma once

#include <memory>

#include "records/byte_stream.h"

namespace tokenmill {

/// For a second reading of unpacked bytes in which `damage` was found: it ends with a fault after the sound
/// bytes, before any that the damage may have altered.
std::unique_ptr<ByteStream> sound_part(InputStream unpacked, const BadRecord& damage);

}  // namespace tokenmill
