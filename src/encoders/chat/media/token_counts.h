#pragma once
// How many tokens a medium takes. The arithmetic is in doubles and in the references' order, since they
// round.

#include <cstdint>
#include <span>
#include <vector>

#include "encoders/chat/media/processor.h"
#include "tokenmill/media.h"

namespace tokenmill::chat {

/// For all media of a record together. A header alone could otherwise ask for any amount of memory.
inline constexpr std::uint64_t kMaxMediaTokens = 1 << 24;

struct TokenCount {
  std::uint64_t tokens;
  /// In patches: time, height and width. Empty for a sound.
  std::vector<std::int64_t> grid;
};

// These throw BadRecord where the reference fails.
TokenCount count_image(const Processor& processor, const MediaHeader& image);
TokenCount count_video(const Processor& processor, const MediaHeader& video);
/// For a video that is a list of images.
TokenCount count_frames(const Processor& processor, std::span<const MediaHeader> frames);
TokenCount count_audio(const Processor& processor, const MediaHeader& sound);

[[noreturn]] void reject_many_media_tokens();

}  // namespace tokenmill::chat
