#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "tokenmill/tokenizer.h"

namespace tokenmill::chat {

/// Models whose placeholders are counted alike.
struct MediaFamily {
  enum class Rule : std::uint8_t { qwen_vision, llava, qwen_audio };

  std::string_view name;
  std::string_view processor_class;
  Rule rule;
  /// By medium, the placeholder; empty if the models take no such medium.
  std::array<std::string_view, 3> tokens;
};

/// Null unless it is built in.
const MediaFamily* find_media_family(std::string_view name);
/// For messages.
std::string media_family_names();

/// The family of the model's own processor or, if that is not built in, the processor's class. Empty if the
/// model has none.
std::string own_media_family(const Tokenizer& tokenizer);

/// The template that a built-in processor would take in place of the tokenizer's.
std::optional<std::string> processor_template(const Tokenizer& tokenizer);

/// All that decides the length of a placeholder's run.
struct Processor {
  struct Vision {
    double min_pixels;
    double max_pixels;
    double patch = 14;
    double merge = 2;
    double frames_per_step = 2;
  };

  /// Takes the model's processor files or, with `as_swift`, ms-swift's limits; then the user's settings.
  /// Throws std::invalid_argument for a setting, and TokenizerError for a file.
  Processor(const Tokenizer& tokenizer, const MediaFamily* built_in, bool as_swift,
            const std::map<std::string, std::string>& settings);

  const MediaFamily* family;
  bool is_swift;
  /// A setting of the model's that is not reproduced, if any.
  std::string unsupported;
  /// By medium.
  std::array<std::string, 3> tokens;

  Vision image{56 * 56, 1280 * 784};
  Vision video{128 * 784, 768 * 784};
  /// ms-swift's `max_pixels` option, which shrinks an image before all else. 0 for none.
  double shrink_to_pixels = 0;
  /// With neither, all frames are taken.
  double fps = 0;
  double frames = 0;
  double min_frames = 4;
  double max_frames = 768;
  /// Bounds a frame's pixels by the count of frames. 0 for no bound.
  double video_tokens = 0;

  /// LLaVA's crop, and the tokens that it has beyond its patches.
  std::array<double, 2> crop{336, 336};
  double extra_tokens = 0;

  double sampling_rate = 16'000;
  double hop = 160;
  double seconds = 30;
};

}  // namespace tokenmill::chat
