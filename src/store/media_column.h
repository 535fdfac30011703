#pragma once

#include <algorithm>
#include <string_view>

#include "store/manifest.h"

namespace tokenmill {

/// Lists a chat's images, videos and sounds, as docs/media.md describes.
inline constexpr std::string_view kMediaColumn = "media";
/// The names under which the account counts those.
inline constexpr std::string_view kMediaCounts[] = {"images", "videos", "audios"};

inline bool has_media(const Manifest& manifest) {
  return std::ranges::any_of(
      kMediaCounts, [&](std::string_view name) { return manifest.records["counts"].contains(name); });
}

}  // namespace tokenmill
