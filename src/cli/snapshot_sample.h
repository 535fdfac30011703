#pragma once
// The records that `snapshot` encodes when it is given none. Saved snapshots depend on them, so they never
// change.

#include <optional>

#include "base/json.h"
#include "encoders/chat/conversation.h"
#include "tokenmill/media.h"

namespace tokenmill::cli {

/// A record of text, or with an image or a sound in it as a data URI.
Json sample_record(std::optional<chat::Medium> medium);

/// A MediaReader for those, which needs no library.
MediaHeader sample_header(const MediaFile& file);

}  // namespace tokenmill::cli
