#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "encoders/chat/conversation.h"
#include "tokenmill/media.h"

namespace tokenmill::chat {

/// Finds what a record names: a path, a data URI, base64, or an object with one of those. It fetches nothing.
/// `folder` is where relative paths start. Throws BadRecord.
MediaFile find_media_file(Medium medium, const Data& source, const std::filesystem::path& folder);

/// What a row keeps of a source: its path as given, a list of those for frames, or None for bytes.
Data path_of(const Data& source, Arena& arena);

/// As `the image "a.png"`.
std::string describe_media(Medium medium, const Data& source);

}  // namespace tokenmill::chat
