#include "encoders/chat/media/token_counts.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "records/record.h"

namespace tokenmill::chat {
namespace {

constexpr double kMaxAspectRatio = 200;

struct Pixels {
  double height;
  double width;

  bool operator==(const Pixels&) const = default;
};

[[noreturn]] void reject_size(const std::string& cause) {
  throw BadRecord("media_size", cause, "Take it out");
}

/// transformers turns an image upright, and ms-swift does not.
Pixels pixels_of(const Processor& processor, const MediaHeader& header) {
  const Pixels stored{static_cast<double>(header.height), static_cast<double>(header.width)};
  return header.is_turned && !processor.is_swift ? Pixels{stored.width, stored.height} : stored;
}

double floor_to(double number, double step) { return std::floor(number / step) * step; }
double ceil_to(double number, double step) { return std::ceil(number / step) * step; }
/// Ties go to the even multiple.
double round_to(double number, double step) { return std::nearbyint(number / step) * step; }

/// Qwen's resizing to multiples of `step`. The two references keep a side from vanishing at different points.
Pixels fit_pixels(Pixels given, double step, double least, double most, bool is_swift) {
  const auto [height, width] = given;
  if (!(std::max(height, width) / std::min(height, width) <= kMaxAspectRatio))
    reject_size(fmt::format("at {} x {} pixels, one side is more than 200 times the other", width, height));
  const auto each = [&](double shortest, const auto& side) {
    return Pixels{std::max(shortest, side(height)), std::max(shortest, side(width))};
  };
  Pixels fitted = each(is_swift ? step : 0, [&](double side) { return round_to(side, step); });
  if (fitted.height * fitted.width > most) {
    const double scale = std::sqrt(height * width / most);
    fitted = each(is_swift ? 0 : step, [&](double side) { return floor_to(side / scale, step); });
  } else if (fitted.height * fitted.width < least) {
    const double scale = std::sqrt(least / (height * width));
    fitted = each(0, [&](double side) { return ceil_to(side * scale, step); });
  }
  if (fitted.height * fitted.width == 0)
    reject_size(
        fmt::format("at {} x {} pixels, the limit on pixels leaves nothing of one side", width, height));
  return fitted;
}

TokenCount checked_count(double tokens, std::initializer_list<double> grid) {
  if (!(tokens <= kMaxMediaTokens)) reject_many_media_tokens();
  TokenCount count{static_cast<std::uint64_t>(std::max(tokens, 0.0)), {}};
  for (const double side : grid) count.grid.push_back(static_cast<std::int64_t>(side));
  return count;
}

TokenCount count_patches(const Processor::Vision& vision, Pixels given, double steps, double most,
                         bool is_swift) {
  const Pixels fitted = fit_pixels(given, vision.patch * vision.merge, vision.min_pixels, most, is_swift);
  const double rows = fitted.height / vision.patch;
  const double columns = fitted.width / vision.patch;
  return checked_count(steps * rows * columns / (vision.merge * vision.merge), {steps, rows, columns});
}

TokenCount count_clip(const Processor& processor, Pixels frame, double frames) {
  const Processor::Vision& vision = processor.video;
  double most = vision.max_pixels;
  if (processor.video_tokens != 0) {
    const double step = vision.patch * vision.merge;
    const double all = processor.video_tokens * step * step * 0.9;
    const double share = processor.is_swift ? all / frames * vision.frames_per_step
                                            : std::floor(std::floor(all) * vision.frames_per_step / frames);
    most = std::max(std::min(most, share), std::floor(vision.min_pixels * 1.05));
  }
  return count_patches(vision, frame, std::ceil(frames / vision.frames_per_step), most, processor.is_swift);
}

double sampled_frames(const Processor& processor, const MediaHeader& video) {
  const auto all = static_cast<double>(video.frames);
  const double step = processor.video.frames_per_step;
  if (processor.frames != 0) return round_to(processor.frames, step);
  if (processor.fps == 0) return all;
  if (!(video.rate > 0)) reject_size("it has no frame rate");
  const double least = processor.is_swift ? ceil_to(processor.min_frames, step) : processor.min_frames;
  const double most = floor_to(std::min(processor.max_frames, all), step);
  return floor_to(std::min(std::max(all / video.rate * processor.fps, least), most), step);
}

}  // namespace

TokenCount count_image(const Processor& processor, const MediaHeader& image) {
  if (processor.family->rule == MediaFamily::Rule::llava) {
    const double rows = std::floor(processor.crop[0] / processor.image.patch);
    const double columns = std::floor(processor.crop[1] / processor.image.patch);
    return checked_count(rows * columns + processor.extra_tokens, {1, rows, columns});
  }
  Pixels pixels = pixels_of(processor, image);
  if (processor.shrink_to_pixels != 0 && pixels.height * pixels.width > processor.shrink_to_pixels) {
    const double ratio = pixels.width / pixels.height;
    const double height = std::sqrt(processor.shrink_to_pixels / ratio);
    pixels = {std::floor(height), std::floor(height * ratio)};
  }
  return count_patches(processor.image, pixels, 1, processor.image.max_pixels, processor.is_swift);
}

TokenCount count_video(const Processor& processor, const MediaHeader& video) {
  const double frames = sampled_frames(processor, video);
  if (frames == 0 || frames > static_cast<double>(video.frames))
    reject_size("it has only " + count_of(video.frames, "frame"));
  return count_clip(processor, pixels_of(processor, video), frames);
}

TokenCount count_frames(const Processor& processor, std::span<const MediaHeader> frames) {
  const auto size_of_frame = [&](const MediaHeader& frame) {
    if (!processor.is_swift) return pixels_of(processor, frame);
    // qwen-vl-utils first resizes each as an image, but in steps of 56 pixels and so with four times the
    // limits.
    return fit_pixels(pixels_of(processor, frame), 56, 4 * processor.image.min_pixels,
                      4 * processor.image.max_pixels, true);
  };
  const Pixels first = size_of_frame(frames.front());
  if (!std::ranges::all_of(frames, [&](const MediaHeader& frame) { return size_of_frame(frame) == first; }))
    reject_size("its frames differ in size");
  const auto count = static_cast<double>(frames.size());
  return count_clip(processor, first,
                    processor.is_swift ? ceil_to(count, processor.video.frames_per_step) : count);
}

TokenCount count_audio(const Processor& processor, const MediaHeader& sound) {
  if (sound.frames == 0 || !(sound.rate > 0)) reject_size("it has no samples");
  // ms-swift leaves the expansion to the model.
  if (processor.is_swift) return {1, {}};
  const double samples =
      std::ceil(static_cast<double>(sound.frames) * (processor.sampling_rate / sound.rate));
  const double most = std::floor(processor.seconds * processor.sampling_rate / processor.hop);
  const double windows = std::min(std::ceil(samples / processor.hop), most);
  // The encoder's convolution halves them, rounding up, and its pooling again, rounding down.
  return checked_count(std::floor(std::ceil(windows / 2) / 2), {});
}

void reject_many_media_tokens() {
  throw BadRecord("too_large", "the media take more than " + count_of(kMaxMediaTokens, "token"),
                  "Lower fps or a limit on pixels with ‹--media-setting›");
}

}  // namespace tokenmill::chat
