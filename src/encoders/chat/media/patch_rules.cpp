// Rules that scale an image, and give a token to each square of it.

#include <algorithm>
#include <stdexcept>

#include "encoders/chat/media/rules.h"

namespace tokenmill::chat {
namespace {

constexpr double kMaxAspectRatio = 200;
constexpr std::string_view kSideVanishes = "the limit on pixels leaves nothing of one side";

struct PixelLimits {
  double least;
  double most;

  static PixelLimits of(const RuleSettings& settings) {
    return {settings.number({"min_pixels", "size.shortest_edge"}),
            settings.number({"max_pixels", "size.longest_edge"})};
  }
};

/// Qwen's resizing to multiples of `step`, so that `frames` such images keep the limits. transformers and
/// qwen-vl-utils keep a side from vanishing at different points.
Pixels fit_pixels(Pixels given, double step, PixelLimits limits, bool as_utils = false, double frames = 1) {
  const auto [height, width] = given;
  if (!(std::max(height, width) / std::min(height, width) <= kMaxAspectRatio))
    reject_media_size(given, "one side is more than 200 times the other");
  const auto each = [&](double shortest, const auto& side) {
    return Pixels{std::max(shortest, side(given.height)), std::max(shortest, side(given.width))};
  };
  Pixels fitted = each(as_utils ? step : 0, [&](double side) { return round_to(side, step); });
  if (frames * fitted.height * fitted.width > limits.most) {
    const double scale = std::sqrt(frames * height * width / limits.most);
    fitted = each(as_utils ? 0 : step, [&](double side) { return floor_to(side / scale, step); });
  } else if (frames * fitted.height * fitted.width < limits.least) {
    const double scale = std::sqrt(limits.least / (frames * height * width));
    fitted = each(0, [&](double side) { return ceil_to(side * scale, step); });
  }
  if (fitted.height * fitted.width == 0) reject_media_size(given, kSideVanishes);
  return fitted;
}

/// A token stands for merge x merge patches of `depth` frames.
struct Patching {
  explicit Patching(const RuleSettings& settings)
      : patch(settings.number({"patch_size"})),
        merge(settings.number({"merge_size"})),
        depth(settings.optional({"temporal_patch_size"}).value_or(1)) {}

  double step() const { return patch * merge; }

  /// The last frame is repeated to fill a step, whose time lies midway between its ends.
  MediaLayout lay_out(Pixels fitted, const Frames& frames) const {
    const double rows = fitted.height / patch;
    const double columns = fitted.width / patch;
    const double steps = std::ceil(frames.count / depth);
    const auto seconds = [frames, depth = depth](double i) {
      return (frames.seconds(i * depth) + frames.seconds(std::min((i + 1) * depth, frames.count) - 1)) / 2;
    };
    return {.tokens = rows * columns / (merge * merge),
            .frames = {steps, seconds},
            .grid = {steps, rows, columns}};
  }

  double patch;
  double merge;
  double depth;
};

/// 0 unless the count of frames bounds a frame's pixels.
double video_token_cap(const RuleSettings& settings) {
  return settings.flag("cap_pixels_per_frame") ? settings.number({"max_video_tokens"}) : 0;
}

/// qwen-vl-utils counts in tokens, to which ms-swift rounds a limit on pixels down.
PixelLimits whole_token_limits(const RuleSettings& settings, const std::string& prefix, PixelLimits tokens,
                               double area) {
  const auto limit = [&](const std::string& name, double fallback) {
    settings.find({prefix + name});
    const Json& pixels = settings.own("user")[prefix + name];
    return pixels.is_null() ? fallback * area : floor_to(pixels.as_number(), area);
  };
  return {limit("min_pixels", tokens.least), limit("max_pixels", tokens.most)};
}

}  // namespace

MediaRule patches_rule(const RuleSettings& settings) {
  return [patching = Patching(settings), given = PixelLimits::of(settings),
          cap = settings.own("sampling").is_null() ? 0 : video_token_cap(settings)](const MediaShape& shape) {
    PixelLimits limits = given;
    const double step = patching.step();
    if (cap != 0) {
      const double share =
          std::floor(std::floor(cap * step * step * 0.9) * patching.depth / shape.frames.count);
      limits.most = std::max(std::min(limits.most, share), std::floor(limits.least * 1.05));
    }
    return patching.lay_out(fit_pixels(shape.size(), step, limits), shape.frames);
  };
}

MediaRule utils_patches_rule(const RuleSettings& settings) {
  constexpr PixelLimits kImageTokens{4, 16'384};
  const Patching patching(settings);
  const double step = patching.step();
  const PixelLimits tokens{settings.number({"min_tokens"}), settings.number({"max_tokens"})};
  const PixelLimits given = whole_token_limits(settings, "", tokens, step * step);
  if (settings.own("sampling").is_null()) {
    if (given.least > given.most)
      throw std::invalid_argument("the media setting max_pixels is below min_pixels");
    return [=](const MediaShape& shape) {
      return patching.lay_out(fit_pixels(shape.size(), step, given, true), shape.frames);
    };
  }
  const PixelLimits of_image = whole_token_limits(settings, "image_", kImageTokens, step * step);
  const double all = settings.number({"max_video_tokens"}) * step * step * 0.9;
  return [=](const MediaShape& shape) {
    MediaShape video = shape;
    if (shape.is_list) {
      // Each is first resized as an image, but in twice the step and so with four times the limits.
      for (Pixels& size : video.sizes)
        size = fit_pixels(size, 2 * step, {4 * of_image.least, 4 * of_image.most}, true);
    }
    const double share = all / shape.frames.count * patching.depth;
    const PixelLimits limits{given.least,
                             std::max(std::min(given.most, share), std::floor(given.least * 1.05))};
    return patching.lay_out(fit_pixels(video.size(), step, limits, true), shape.frames);
  };
}

/// ms-swift 3.0 resizes as qwen-vl-utils then did, and lets the processor resize again.
MediaRule refitted_rule(const RuleSettings& settings) {
  constexpr double kArea = 28 * 28;
  constexpr double kVideoTokens = 24'576;
  const bool is_video = !settings.own("sampling").is_null();
  const PixelLimits tokens{settings.number({"min_tokens"}), settings.number({"max_tokens"})};
  return [=, patching = Patching(settings), second = PixelLimits::of(settings)](const MediaShape& shape) {
    if (shape.is_list) reject_media_size("that ms-swift version takes no list of frames");
    PixelLimits first{tokens.least * kArea, tokens.most * kArea};
    if (is_video)
      first.most =
          std::max(std::min(first.most, kVideoTokens * kArea / shape.frames.count * 2), first.least * 1.05);
    const Pixels size = fit_pixels(shape.size(), is_video ? 2 : 28, first, true);
    return patching.lay_out(fit_pixels(size, patching.step(), second), shape.frames);
  };
}

MediaRule clip_rule(const RuleSettings& settings) {
  return [patching = Patching(settings), given = PixelLimits::of(settings), cap = video_token_cap(settings),
          is_video = !settings.own("sampling").is_null()](const MediaShape& shape) {
    const double step = patching.step();
    const double frames = shape.frames.count;
    if (is_video && frames < patching.depth) reject_media_size("it has too few frames");
    PixelLimits limits = given;
    if (cap != 0) {
      const double each = std::min(cap * step * step, std::floor(limits.most / frames));
      limits.most = std::max(each, std::floor(limits.least * 1.05)) * frames;
    }
    Pixels size = shape.size();
    if (size.height < step || size.width < step) {
      const double scale = std::max(step / size.height, step / size.width);
      size = {std::floor(size.height * scale), std::floor(size.width * scale)};
    }
    return patching.lay_out(fit_pixels(size, step, limits, false, ceil_to(frames, patching.depth)),
                            shape.frames);
  };
}

MediaRule codes_rule(const RuleSettings& settings) {
  return [limits = PixelLimits::of(settings), step = Patching(settings).step(),
          extra = settings.optional({"extra_tokens"}).value_or(0)](const MediaShape& shape) {
    const Pixels fitted = fit_pixels(shape.size(), step, limits);
    const double rows = fitted.height / step;
    const double columns = fitted.width / step;
    // Each line has one more token for its end.
    return MediaLayout{1, rows, columns, rows + extra, {}, {rows, columns}};
  };
}

MediaRule soft_tokens_rule(const RuleSettings& settings) {
  const double step = settings.number({"patch_size"}) * settings.number({"pooling_kernel_size"});
  return [step, most = settings.number({"max_soft_tokens"})](const MediaShape& shape) {
    const auto [height, width] = shape.size();
    const double scale = std::sqrt(most * step * step / (height * width));
    double rows = std::floor(scale * height / step);
    double columns = std::floor(scale * width / step);
    if (rows == 0) {
      rows = 1;
      columns = std::min(std::floor(width / height), most);
    } else if (columns == 0) {
      columns = 1;
      rows = std::min(std::floor(height / width), most);
    }
    return MediaLayout{
        .tokens = rows * columns, .frames = shape.frames, .grid = {shape.frames.count, rows, columns}};
  };
}

MediaRule lines_rule(const RuleSettings& settings) {
  const double step =
      settings.number({"processor.patch_size"}) * settings.number({"processor.spatial_merge_size"});
  const Pixels most{settings.number({"size.longest_edge", "size.height", "size"}),
                    settings.number({"size.longest_edge", "size.width", "size"})};
  return [=](const MediaShape& shape) {
    const Pixels size = shape.size();
    const double ratio = std::max({size.height / most.height, size.width / most.width, 1.0});
    const double rows = std::ceil(std::floor(size.height / ratio) / step);
    const double columns = std::ceil(std::floor(size.width / ratio) / step);
    if (rows * columns == 0) reject_media_size(size, kSideVanishes);
    return MediaLayout{.tokens = columns, .rows = rows, .grid = {rows, columns}};
  };
}

}  // namespace tokenmill::chat
