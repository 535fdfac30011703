// Rules that ms-swift's templates have, and no processor in transformers.

#include <algorithm>

#include "encoders/chat/media/rules.h"

namespace tokenmill::chat {
namespace {

/// Both models below hear 16 kHz, in windows that lie 10 ms apart.
constexpr double kHop = 160;

double samples_at_16_khz(const MediaHeader& sound) {
  return std::ceil(static_cast<double>(sound.frames) * (16'000 / sound.rate));
}

}  // namespace

MediaRule views_rule(const RuleSettings& settings) {
  constexpr double kOverviewSide = 16;
  constexpr double kTokenPixels = 64;
  return [tiles = tiles_rule(settings), side = settings.number({"size"}),
          line_end = settings.flag("has_line_ends") ? 1.0 : 0.0](const MediaShape& shape) {
    const double overview = kOverviewSide * (kOverviewSide + line_end) + 1;
    if (std::max(shape.size().height, shape.size().width) <= side)
      return MediaLayout{.tokens = overview, .grid = {1, 1}};
    MediaLayout layout = tiles(shape);
    const double each = std::ceil(side / kTokenPixels);
    layout.tokens = overview + each * layout.grid[0] * (each * layout.grid[1] + line_end);
    return layout;
  };
}

MediaRule strides_rule(const RuleSettings& /*settings*/) {
  return [](const MediaShape& shape) {
    const double windows = std::ceil(samples_at_16_khz(shape.sound) / kHop);
    return MediaLayout{.tokens = std::floor(std::ceil(windows / 2) / 5)};
  };
}

MediaRule spans_rule(const RuleSettings& /*settings*/) {
  return [](const MediaShape& shape) {
    constexpr double kSpan = 25 * 16'000;
    constexpr double kPadding = 479;
    const auto tokens_of = [](double samples) {
      return std::ceil(std::floor((std::floor((samples + kPadding) / kHop) - 1) / 4) / 2);
    };
    const double samples = samples_at_16_khz(shape.sound);
    const double whole = std::ceil(samples / kSpan) - 1;
    return MediaLayout{
        .tokens = tokens_of(kSpan), .rows = whole, .overview = tokens_of(samples - whole * kSpan)};
  };
}

}  // namespace tokenmill::chat
