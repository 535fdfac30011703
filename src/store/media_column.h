#pragma once

#include <cstdint>
#include <string_view>

namespace tokenmill {

/// Lists a chat's images, videos and sounds, as docs/media.md describes.
inline constexpr std::string_view kMediaColumn = "media";
/// Stands for a medium among the ids of the original LLaVAs, which replace it before they look ids up.
inline constexpr std::int32_t kMediumId = -200;
/// The names under which those are counted.
inline constexpr std::string_view kMediaCounts[] = {"images", "videos", "audios"};

}  // namespace tokenmill
