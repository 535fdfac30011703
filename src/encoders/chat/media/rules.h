#pragma once
// How many tokens a medium takes, and how they are arranged. The arithmetic is in doubles and in the
// references' order, since they round.

#include <cmath>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "encoders/chat/media/rule_settings.h"
#include "tokenmill/media.h"

namespace tokenmill::chat {

/// For all media of a row together. A header alone could otherwise ask for any amount of memory.
inline constexpr std::uint64_t kMaxMediaTokens = 1 << 24;

struct Pixels {
  double height;
  double width;

  bool operator==(const Pixels&) const = default;
};

/// Those of a video that a model sees.
struct Frames {
  double count = 1;
  /// The time of each, by its position from 0.
  std::function<double(double)> seconds = [](double) { return 0.0; };
};

/// What a rule is told of a medium.
struct MediaShape {
  /// One, or one for each image of a video that is a list.
  std::vector<Pixels> sizes{};
  bool is_list = false;
  Frames frames{};
  MediaHeader sound{};
  /// Of the row's sounds.
  MediaHeader longest{};

  /// Throws BadRecord if the frames differ.
  Pixels size() const;
};

/// Each frame has rows x columns runs, and perhaps one more for an overview.
struct MediaLayout {
  double tokens = 0;
  /// 0 for an image that is not cut up.
  double rows = 1;
  double columns = 1;
  double overview = 0;
  Frames frames{};
  /// What a row keeps.
  std::vector<double> grid{};
};

/// Throws BadRecord where the reference fails.
using MediaRule = std::function<MediaLayout(const MediaShape&)>;
/// Chooses among a file's frames, or with `is_list` among images. Throws BadRecord.
using FrameSampler = std::function<Frames(const MediaHeader& video, bool is_list)>;

// These go by the keys "rule" and "sampling", and throw JsonError.
MediaRule make_media_rule(const RuleSettings& settings);
FrameSampler make_frame_sampler(const RuleSettings& settings);

// In patch_rules.cpp.
MediaRule patches_rule(const RuleSettings& settings);
MediaRule utils_patches_rule(const RuleSettings& settings);
MediaRule refitted_rule(const RuleSettings& settings);
MediaRule clip_rule(const RuleSettings& settings);
MediaRule codes_rule(const RuleSettings& settings);
MediaRule soft_tokens_rule(const RuleSettings& settings);
MediaRule lines_rule(const RuleSettings& settings);
// In tile_rules.cpp.
MediaRule tiles_rule(const RuleSettings& settings);
MediaRule splits_rule(const RuleSettings& settings);
MediaRule slices_rule(const RuleSettings& settings);
MediaRule anchors_rule(const RuleSettings& settings);
// In llava_rules.cpp.
MediaRule crop_rule(const RuleSettings& settings);
MediaRule any_resolution_rule(const RuleSettings& settings);
MediaRule pooled_rule(const RuleSettings& settings);
// In swift_rules.cpp.
MediaRule views_rule(const RuleSettings& settings);
MediaRule strides_rule(const RuleSettings& settings);
MediaRule spans_rule(const RuleSettings& settings);
// In audio_rules.cpp.
MediaRule whisper_rule(const RuleSettings& settings);
MediaRule chunks_rule(const RuleSettings& settings);
MediaRule windows_rule(const RuleSettings& settings);

inline double floor_to(double number, double step) { return std::floor(number / step) * step; }
inline double ceil_to(double number, double step) { return std::ceil(number / step) * step; }
/// Ties go to the even multiple.
inline double round_to(double number, double step) { return std::nearbyint(number / step) * step; }

[[noreturn]] void reject_media_size(const std::string& cause);
/// Says "at W x H pixels, " first.
[[noreturn]] void reject_media_size(Pixels size, std::string_view cause);
[[noreturn]] void reject_many_media_tokens();

}  // namespace tokenmill::chat
