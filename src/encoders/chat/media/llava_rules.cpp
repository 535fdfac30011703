// The LLaVAs give a token to each patch that their vision encoder sees.

#include <algorithm>
#include <charconv>

#include "encoders/chat/media/rules.h"

namespace tokenmill::chat {
namespace {

Pixels crop_of(const RuleSettings& settings) {
  return {settings.number({"crop_size.height", "crop_size"}),
          settings.number({"crop_size.width", "crop_size"})};
}

Pixels patches_in(Pixels view, const RuleSettings& settings) {
  const double patch = settings.number({"processor.patch_size"});
  return {std::floor(view.height / patch), std::floor(view.width / patch)};
}

/// The class token, less the first feature if the model drops it.
double extra_tokens(const RuleSettings& settings) {
  const Json& added = settings.find({"processor.num_additional_image_tokens"});
  const bool drops_first = settings.find({"processor.vision_feature_select_strategy"}) == Json("default");
  return (added.is_null() ? 0 : static_cast<double>(added.as_count())) - (drops_first ? 1 : 0);
}

std::vector<Pixels> canvases_of(const RuleSettings& settings, Pixels tile) {
  std::vector<Pixels> canvases;
  if (const Json& given = settings.find({"image_grid_pinpoints"}); !given.is_null()) {
    for (const Json& pair : given.as_array()) {
      if (pair.as_array().size() != 2) throw JsonError("image_grid_pinpoints must hold pairs");
      canvases.push_back({static_cast<double>(pair.as_array()[0].as_count()),
                          static_cast<double>(pair.as_array()[1].as_count())});
    }
  } else {
    constexpr int kMaxSideTiles = 6;
    for (int rows = 1; rows <= kMaxSideTiles; ++rows) {
      for (int columns = 1; columns <= kMaxSideTiles; ++columns)
        canvases.push_back({rows * tile.height, columns * tile.width});
    }
  }
  const auto holds_tile = [&](Pixels canvas) {
    return canvas.height >= tile.height && canvas.width >= tile.width;
  };
  if (canvases.empty() || !std::ranges::all_of(canvases, holds_tile))
    throw JsonError("image_grid_pinpoints must hold a tile each");
  return canvases;
}

/// The one that keeps most of the image's pixels, and of those the smallest.
Pixels best_canvas(const std::vector<Pixels>& canvases, Pixels size) {
  return std::ranges::max(canvases, {}, [&](Pixels canvas) {
    const double scale = std::min(canvas.width / size.width, canvas.height / size.height);
    const double kept = std::floor(size.width * scale) * std::floor(size.height * scale);
    return std::pair(std::min(kept, size.width * size.height), -canvas.width * canvas.height);
  });
}

/// Takes off the patches that hold only padding, as many on either side.
Pixels without_padding(Pixels patches, Pixels size) {
  const auto unpadded = [](double all, double content) {
    return all - floor_to(all - std::floor(std::nearbyint(content * 1e7) / 1e7), 2);
  };
  if (size.width / size.height > patches.width / patches.height)
    return {unpadded(patches.height, size.height * (patches.width / size.width)), patches.width};
  return {patches.height, unpadded(patches.width, size.width * (patches.height / size.height))};
}

/// Python's `//`, which may be one below the floor of the rounded quotient.
double floor_divide(double number, double divisor) {
  return std::nearbyint((number - std::fmod(number, divisor)) / divisor);
}

/// The N of "anyres_max_N", or 0 for no limit.
double most_tiles(const RuleSettings& settings) {
  const std::string text = settings.find({"processor.vision_aspect_ratio"}).string_or("");
  const std::size_t digits = std::min(text.find_first_of("0123456789"), text.size());
  unsigned most = 0;
  std::from_chars(text.data() + digits, text.data() + text.size(), most);
  if (!text.empty() && most == 0) throw JsonError("vision_aspect_ratio names no count of tiles");
  return most;
}

}  // namespace

MediaRule crop_rule(const RuleSettings& settings) {
  const auto [rows, columns] = patches_in(crop_of(settings), settings);
  return [rows = rows, columns = columns, extra = extra_tokens(settings)](const MediaShape& /*shape*/) {
    return MediaLayout{.tokens = rows * columns + extra, .grid = {1, rows, columns}};
  };
}

MediaRule any_resolution_rule(const RuleSettings& settings) {
  // OneVision's processor says how many tokens a tile has, and LLaVA-NeXT's how large a patch is.
  const bool is_counted = settings.own("crop_size").is_null();
  const Pixels tile =
      is_counted ? Pixels{settings.number({"size.height", "size"}), settings.number({"size.width", "size"})}
                 : crop_of(settings);
  const double counted = is_counted ? settings.number({"processor.num_image_tokens"}) : 0;
  const double side = std::floor(std::sqrt(counted));
  const Pixels patches = is_counted ? Pixels{side, side} : patches_in(tile, settings);
  const double overview = (is_counted ? counted : patches.height * patches.width) + extra_tokens(settings);
  if (settings.own("is_whole").bool_or(false))
    return [=](const MediaShape& /*shape*/) { return MediaLayout{.tokens = overview + 1, .grid = {1, 1}}; };
  return [=, canvases = canvases_of(settings, tile), most = most_tiles(settings)](const MediaShape& shape) {
    const Pixels canvas = best_canvas(canvases, shape.size());
    const double rows = std::floor(canvas.height / tile.height);
    const double columns = std::floor(canvas.width / tile.width);
    Pixels kept = without_padding({rows * patches.height, columns * patches.width}, shape.size());
    const double excess = most == 0 ? 0 : std::sqrt(kept.height * kept.width / (most * side * side));
    if (excess > 1.1) kept = {floor_divide(kept.height, excess), floor_divide(kept.width, excess)};
    // Each line of patches has one more token for its end.
    return MediaLayout{.tokens = overview + kept.height * (kept.width + 1), .grid = {rows, columns}};
  };
}

MediaRule pooled_rule(const RuleSettings& settings) {
  const double side = std::ceil(std::floor(std::sqrt(settings.number({"processor.num_image_tokens"}))) / 2);
  return [side](const MediaShape& shape) {
    return MediaLayout{.tokens = shape.frames.count * side * side + 1,
                       .grid = {shape.frames.count, side, side}};
  };
}

}  // namespace tokenmill::chat
