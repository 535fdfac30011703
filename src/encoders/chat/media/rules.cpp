#include "encoders/chat/media/rules.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/printable.h"
#include "base/text.h"
#include "records/record.h"

namespace tokenmill::chat {
namespace {

MediaRule fixed_rule(const RuleSettings& settings) {
  return [tokens = settings.view_tokens()](const MediaShape& shape) {
    return MediaLayout{.tokens = tokens, .frames = shape.frames};
  };
}

MediaRule none_rule(const RuleSettings& /*settings*/) {
  return [](const MediaShape& /*shape*/) { return MediaLayout{}; };
}

constexpr std::pair<std::string_view, MediaRule (*)(const RuleSettings&)> kMediaRules[] = {
    {"none", none_rule},       {"fixed", fixed_rule},
    {"patches", patches_rule}, {"utils_patches", utils_patches_rule},
    {"clip", clip_rule},       {"soft_tokens", soft_tokens_rule},
    {"codes", codes_rule},     {"lines", lines_rule},
    {"tiles", tiles_rule},     {"splits", splits_rule},
    {"slices", slices_rule},   {"anchors", anchors_rule},
    {"crop", crop_rule},       {"any_resolution", any_resolution_rule},
    {"pooled", pooled_rule},   {"whisper", whisper_rule},
    {"chunks", chunks_rule},   {"windows", windows_rule},
    {"views", views_rule},     {"strides", strides_rule},
    {"spans", spans_rule},     {"refitted", refitted_rule}};

}  // namespace

Pixels MediaShape::size() const {
  if (std::ranges::count(sizes, sizes.front()) != std::ssize(sizes))
    reject_media_size("its frames differ in size");
  return sizes.front();
}

MediaRule make_media_rule(const RuleSettings& settings) {
  const std::string name = settings.own("rule").string_or("");
  for (const auto& [known, make] : kMediaRules) {
    if (known == name) return make(settings);
  }
  throw JsonError("there is no rule " + quote(name));
}

void reject_media_size(const std::string& cause) { throw BadRecord("media_size", cause, "Take it out"); }

void reject_media_size(Pixels size, std::string_view cause) {
  reject_media_size(fmt::format("at {} x {} pixels, {}", size.width, size.height, cause));
}

void reject_many_media_tokens() {
  throw BadRecord("too_large", "the media take more than " + count_of(kMaxMediaTokens, "token"),
                  "Lower fps or a limit on pixels with ‹--media-setting›");
}

}  // namespace tokenmill::chat
