#include "tokenizer/loaders/stage_json.h"

namespace tokenmill::stage {
namespace {

Json replace_pattern(const char* kind, std::string_view pattern, std::string_view content) {
  return Json::object(
      {{"type", "Replace"}, {"pattern", Json::object({{kind, pattern}})}, {"content", content}});
}

}  // namespace

Json named(std::string_view type) { return Json::object({{"type", type}}); }

Json sequence(std::string_view key, const Json::Array& items) {
  Json::Array kept = items;
  std::erase(kept, Json());
  return Json::object({{"type", "Sequence"}, {std::string(key), kept}});
}

Json replace(std::string_view text, std::string_view content) {
  return replace_pattern("String", text, content);
}

Json replace_regex(std::string_view regex, std::string_view content) {
  return replace_pattern("Regex", regex, content);
}

Json prepend(std::string_view prefix) { return Json::object({{"type", "Prepend"}, {"prepend", prefix}}); }

Json isolate(std::string_view regex) {
  return Json::object({{"type", "Split"},
                       {"pattern", Json::object({{"Regex", regex}})},
                       {"behavior", "Isolated"},
                       {"invert", false}});
}

Json metaspace(std::string_view marker, std::string_view scheme, bool split) {
  return Json::object(
      {{"type", "Metaspace"}, {"replacement", marker}, {"prepend_scheme", scheme}, {"split", split}});
}

Json byte_level(bool use_regex) {
  return Json::object({{"type", "ByteLevel"},
                       {"add_prefix_space", false},
                       {"trim_offsets", false},
                       {"use_regex", use_regex}});
}

Json marker_decoder(bool strips_first_space) {
  const Json strip = Json::object({{"type", "Strip"}, {"content", " "}, {"start", 1}, {"stop", 0}});
  return sequence("decoders", {replace(kMarker, " "), named("ByteFallback"), named("Fuse"),
                               strips_first_space ? strip : Json()});
}

}  // namespace tokenmill::stage
