#pragma once
// What a chat build asks of others about images, audio and video. docs/media.md describes their use.

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "tokenmill/tokenizer.h"

namespace tokenmill {

struct MediaFile {
  /// "image", "video" or "audio".
  std::string type;
  /// A regular file; or empty, if the record itself holds the bytes.
  std::filesystem::path path{};
  std::string bytes{};
};

struct MediaHeader {
  /// In pixels, as stored.
  std::uint64_t height = 0;
  std::uint64_t width = 0;
  /// Whether an image's EXIF orientation swaps the two.
  bool is_turned = false;
  /// A video's frames or a sound's samples, and how many of them make a second.
  std::uint64_t frames = 0;
  double rate = 0;
};

/// Throws std::invalid_argument if the file cannot be read, which costs only its record. Any thread may call
/// it.
using MediaReader = std::function<MediaHeader(const MediaFile& file)>;

/// What takes a placeholder's place: a text, which is encoded on its own, and then ids.
struct MediaExpansion {
  std::string text;
  std::vector<TokenId> ids;
  /// Any numbers to keep with the row.
  std::vector<std::int64_t> grid;
};

/// Gets one file, or a video's frames, and its position among the record's media of that type. It throws and
/// is called as a MediaReader is.
using MediaHook = std::function<MediaExpansion(const std::string& type, const std::vector<MediaFile>& files,
                                               std::size_t index)>;

}  // namespace tokenmill
