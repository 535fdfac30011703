#include "store/sources.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/json.h"
#include "base/utf8.h"
#include "store/manifest.h"
#include "tokenmill/error.h"

namespace tokenmill {

void append_source_line(const Source& source, std::string& out) {
  out += "{\"file\": ";
  append_json_string(out, utf8::replace_invalid(source.name));
  fmt::format_to(std::back_inserter(out), R"(, "bytes": {}, "records": {}, "digest": "{}", "stamp": "{}")",
                 source.bytes, source.records, source.digest, source.signature);
  if (!source.format.empty()) append_json_string(out.append(", \"format\": "), source.format);
  if (const std::optional<Slice>& slice = source.slice) {
    fmt::format_to(std::back_inserter(out),
                   R"(, "slice": {{"begin": {}, "end": {}, "lines": {}, "dropped": {}, "digest": "{}"}})",
                   slice->begin, slice->end, slice->lines, slice->dropped, slice->digest);
  }
  out += "}\n";
}

std::vector<Source> parse_sources(std::string_view lines) try {
  std::vector<Source> sources;
  while (!lines.empty()) {
    const std::size_t end = std::min(lines.find('\n'), lines.size() - 1);
    const Json json = Json::parse(lines.substr(0, end + 1));
    lines.remove_prefix(end + 1);
    sources.push_back({json.at("file").as_string(), json.at("bytes").as_count(),
                       json.at("digest").as_string(), json.at("stamp").as_string(),
                       json.at("records").as_count()});
    sources.back().format = json["format"].string_or("");
    if (const Json& slice = json["slice"]; !slice.is_null()) {
      sources.back().slice = {slice.at("begin").as_count(), slice.at("end").as_count(),
                              slice.at("lines").as_count(), slice.at("dropped").as_count(),
                              slice["digest"].string_or("")};
    }
  }
  return sources;
} catch (const JsonError& error) {
  throw DatasetError(fmt::format("{} is damaged: {}", kSourcesFile, error.what()));
}

}  // namespace tokenmill
