// Rules that cut an image into a grid of views, and add one of the whole.

#include <algorithm>
#include <limits>

#include "encoders/chat/media/rules.h"

namespace tokenmill::chat {
namespace {

/// Grids are searched one by one.
constexpr double kMaxTiles = 1024;

struct Tiling {
  double rows = 0;
  double columns = 0;
};

int tile_limit(const RuleSettings& settings, std::string_view name) {
  const double most = settings.number({name});
  if (most > kMaxTiles) throw JsonError(std::string(name) + " is out of range");
  return static_cast<int>(most);
}

/// Calls `take` for each grid of that many tiles, by rising columns.
template <typename Take>
void for_each_tiling(int fewest, int most, const Take& take) {
  for (int tiles = fewest; tiles <= most; ++tiles) {
    for (int columns = 1; columns <= tiles; ++columns) {
      const int rows = tiles / columns;
      if (rows * columns == tiles) take(Tiling{static_cast<double>(rows), static_cast<double>(columns)});
    }
  }
}

/// None for an image of one view.
Tiling slice_tiling(Pixels size, double side, int most) {
  const auto wanted =
      static_cast<int>(std::min<double>(std::ceil(size.width * size.height / (side * side)), most));
  Tiling best;
  double least = std::numeric_limits<double>::infinity();
  if (wanted <= 1) return best;
  for_each_tiling(std::max(wanted - 1, 2), std::min(wanted + 1, most), [&](Tiling tiling) {
    const double error =
        std::abs(std::log(size.width / size.height) - std::log(tiling.columns / tiling.rows));
    if (error >= least) return;
    least = error;
    best = tiling;
  });
  return best;
}

/// With the longer side at `longer`, and the other one truncated.
Pixels with_longer_side(Pixels size, double longer) {
  const double ratio = size.width / size.height;
  return size.width >= size.height ? Pixels{std::floor(longer / ratio), longer}
                                   : Pixels{longer, std::floor(longer * ratio)};
}

/// Of two boxes at the origin, in the reference's precision.
float overlap_over_union(Pixels one, Pixels other) {
  const auto area = [](double height, double width) {
    return static_cast<float>(height) * static_cast<float>(width);
  };
  const float overlap = area(std::min(one.height, other.height), std::min(one.width, other.width));
  return overlap / (area(one.height, one.width) + area(other.height, other.width) - overlap + 1e-5F);
}

}  // namespace

MediaRule tiles_rule(const RuleSettings& settings) {
  const double area = settings.number({"size.height", "size"}) * settings.number({"size.width", "size"});
  return [area, tokens = settings.view_tokens(), fewest = tile_limit(settings, "min_patches"),
          most = tile_limit(settings, "max_patches")](const MediaShape& shape) {
    const Pixels size = shape.size();
    Tiling best{1, 1};
    double least = std::numeric_limits<double>::infinity();
    for_each_tiling(fewest, most, [&](Tiling tiling) {
      const double error = std::abs(size.width / size.height - tiling.columns / tiling.rows);
      const bool is_filled = size.width * size.height > 0.5 * area * tiling.columns * tiling.rows;
      if (error < least || (error == least && is_filled)) best = tiling;
      least = std::min(least, error);
    });
    const double tiles = best.rows * best.columns;
    return MediaLayout{.tokens = tokens * (tiles > 1 ? tiles + 1 : 1),
                       .frames = shape.frames,
                       .grid = {best.rows, best.columns}};
  };
}

MediaRule splits_rule(const RuleSettings& settings) {
  return [tokens = settings.view_tokens(), is_split = settings.flag("do_image_splitting"),
          longest = settings.flag("do_resize") ? settings.number({"size.longest_edge"}) : 0,
          tile = settings.number({"max_image_size.longest_edge"})](const MediaShape& shape) {
    constexpr double kMaxSide = 4096;
    const auto longer_of = [](Pixels size) { return std::max(size.height, size.width); };
    const auto not_empty = [](Pixels size) {
      return Pixels{std::max(size.height, 1.0), std::max(size.width, 1.0)};
    };
    Pixels size = shape.size();
    if (longest != 0) {
      const bool is_wide = size.width >= size.height;
      size = with_longer_side(size, longest);
      double& shorter = is_wide ? size.height : size.width;
      shorter = ceil_to(shorter, 2);
      size = not_empty(size);
      if (longer_of(size) > kMaxSide) size = not_empty(with_longer_side(size, kMaxSide));
    }
    size = with_longer_side(size, ceil_to(longer_of(size), tile));
    const double rows = std::ceil(size.height / tile);
    const double columns = std::ceil(size.width / tile);
    if (is_split && rows * columns == 0) reject_media_size(shape.size(), "nothing is left of one side");
    if (!is_split || rows * columns == 1) return MediaLayout{tokens, 0, 0, tokens, {}, {1, 1}};
    return MediaLayout{tokens, rows, columns, tokens, {}, {rows, columns}};
  };
}

MediaRule slices_rule(const RuleSettings& settings) {
  const double side = settings.number({"scale_resolution"});
  // MiniCPM-V 1 and 2 share a template, and only a setting of the later one asks for slices.
  const Json& only_if = settings.own("slices_if");
  const bool slices =
      only_if.is_null() ? settings.flag("slice_mode", true) : settings.flag(only_if.as_string());
  const int most = slices ? tile_limit(settings, "max_slice_nums") : 1;
  // Earlier models resample each view to one length.
  const bool is_resampled = settings.own("downsample_mode").is_null();
  const double fixed = is_resampled ? settings.view_tokens() : 0;
  const double merge = settings.find({"downsample_mode"}) == Json("4x") ? 2 : 4;
  const double step = is_resampled ? 0 : settings.number({"patch_size"}) * merge;
  const auto tokens_of = [=](Pixels view, bool may_grow) {
    if (is_resampled) return fixed;
    if (may_grow || view.height * view.width > side * side) {
      const double ratio = view.width / view.height;
      const double height = std::floor(side / std::sqrt(ratio));
      view = {height, std::floor(height * ratio)};
    }
    return std::max(std::nearbyint(view.height / step), 1.0) *
           std::max(std::nearbyint(view.width / step), 1.0);
  };
  return [=](const MediaShape& shape) {
    const Pixels size = shape.size();
    const auto [rows, columns] = slice_tiling(size, side, most);
    MediaLayout layout{0, rows, columns, tokens_of(size, rows == 0), shape.frames, {1, 1}};
    if (rows == 0) return layout;
    layout.tokens = tokens_of({std::max(std::nearbyint(size.height / rows), 1.0),
                               std::max(std::nearbyint(size.width / columns), 1.0)},
                              true);
    layout.grid = {rows, columns};
    return layout;
  };
}

MediaRule anchors_rule(const RuleSettings& settings) {
  std::vector<Tiling> anchors;
  for (const Json& pair : settings.own("anchors").as_array()) {
    if (pair.as_array().size() != 2) throw JsonError("an anchor must be rows and columns");
    anchors.push_back({static_cast<double>(pair.as_array()[0].as_count()),
                       static_cast<double>(pair.as_array()[1].as_count())});
  }
  if (anchors.empty()) throw JsonError("there are no anchors");
  return [anchors, side = settings.number({"image_size"})](const MediaShape& shape) {
    const Pixels size = shape.size();
    const auto [rows, columns] = std::ranges::max(anchors, {}, [&](Tiling anchor) {
      const Pixels canvas{anchor.rows * side, anchor.columns * side};
      const float height = static_cast<float>(size.height / size.width) * static_cast<float>(canvas.width);
      // A volatile keeps the product from being fused with the sum, which would round otherwise.
      const volatile float of_shape = overlap_over_union(canvas, {std::floor(height), canvas.width}) * 100;
      return of_shape + overlap_over_union(canvas, size);
    });
    return MediaLayout{1, rows, columns, 1, {}, {rows, columns}};
  };
}

}  // namespace tokenmill::chat
