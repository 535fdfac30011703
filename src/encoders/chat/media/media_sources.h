#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "encoders/chat/conversation.h"
#include "tokenmill/media.h"

namespace tokenmill::chat {

/// Finds what a record names: a path, a data URI, base64, or an object with one of those. It fetches nothing.
/// `folder` is where relative paths start. Paths go to log_file(), if there is a log. Throws BadRecord.
MediaFile find_media_file(Medium medium, const Data& source, const std::filesystem::path& folder,
                          std::string* file_log);

/// The text of a source that may be a path.
std::optional<std::string_view> location_of(const Data& source);

/// What a row keeps of a source that led to `files`: its path as given, a list of those for frames, or None
/// for bytes.
Data path_of(const Data& source, std::span<const MediaFile> files, Arena& arena);

/// As `the image "a.png"`.
std::string describe_media(Medium medium, const Data& source);

}  // namespace tokenmill::chat
