#pragma once

#include <string_view>

namespace tokenmill {

/// Lists a chat's images, videos and sounds, as docs/media.md describes.
inline constexpr std::string_view kMediaColumn = "media";
/// The names under which those are counted.
inline constexpr std::string_view kMediaCounts[] = {"images", "videos", "audios"};

}  // namespace tokenmill
