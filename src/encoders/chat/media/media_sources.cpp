#include "encoders/chat/media/media_sources.h"

#include <algorithm>
#include <optional>

#include "base/base64.h"
#include "base/printable.h"
#include "encoders/file_log.h"
#include "records/record.h"

namespace tokenmill::chat {
namespace {

/// A shorter text without a dot is more likely a missing file's name.
constexpr std::size_t kShortestBareBase64 = 88;
constexpr std::size_t kLongestPath = 4096;

/// The base64 that a source holds, or else its location.
struct Spelling {
  std::string_view text;
  bool is_base64;
};

std::optional<Spelling> spelling_of(const Data& source) {
  if (source.is(Kind::dict)) {
    for (const std::string_view key : {"bytes", "data", "base64"}) {
      if (!source[key].is(Kind::string) || source[key].size == 0) continue;
      return source[key].text().starts_with("data:") ? spelling_of(source[key])
                                                     : Spelling{source[key].text(), true};
    }
    return spelling_of(is_set(source["path"]) ? source["path"] : source["url"]);
  }
  if (!source.is(Kind::string) || source.size == 0) return std::nullopt;
  const std::string_view text = source.text();
  const std::size_t comma = text.starts_with("data:") ? text.find(";base64,") : text.npos;
  if (comma != text.npos) return Spelling{text.substr(text.find(',', comma) + 1), true};
  return Spelling{text, false};
}

bool may_be_bare_base64(std::string_view text) {
  return text.size() >= kShortestBareBase64 && text.find_first_of("._-") == text.npos;
}

std::optional<std::string> decode_lines(std::string_view text) {
  std::string joined(text);
  std::erase_if(joined, [](char c) { return c == '\n' || c == '\r'; });
  return decode_base64(joined);
}

}  // namespace

std::optional<std::string_view> location_of(const Data& source) {
  const std::optional<Spelling> spelling = spelling_of(source);
  if (!spelling || spelling->is_base64 || spelling->text.size() >= kLongestPath) return std::nullopt;
  return spelling->text;
}

MediaFile find_media_file(Medium medium, const Data& source, const std::filesystem::path& folder,
                          std::string* file_log) {
  const std::string type(kMediumNames[index_of(medium)]);
  const std::optional<Spelling> spelling = spelling_of(source);
  if (!spelling) throw BadRecord("wrong_type", "one " + type + " is neither a path nor base64");
  std::string_view text = spelling->text;
  if (!spelling->is_base64) {
    if (text.starts_with("file://")) text.remove_prefix(7);
    if (text.find("://") != text.npos) {
      throw BadRecord("media_url",
                      describe_media(medium, source) + " is a URL, and tokenmill fetches no media",
                      "Download it and give its path");
    }
    const std::filesystem::path path = folder / text;
    if (text.size() < kLongestPath && text.find('\0') == text.npos) {
      if (file_log != nullptr) log_file(path, *file_log);
      if (std::error_code unreadable; std::filesystem::is_regular_file(path, unreadable)) return {type, path};
    }
  }
  if (spelling->is_base64 || may_be_bare_base64(text)) {
    if (std::optional<std::string> bytes = decode_lines(text)) return {type, {}, std::move(*bytes)};
    if (spelling->is_base64)
      throw BadRecord("media_unreadable", describe_media(medium, source) + " is not base64");
  }
  // Python's Encoder hands over an object that JSON cannot hold as the name of its type.
  if (text.starts_with('<') && text.ends_with('>')) {
    throw BadRecord("wrong_type", describe_media(medium, source) + " is a decoded object",
                    "Give its path or its file's bytes; `datasets` does so with decode=False");
  }
  throw BadRecord("media_missing",
                  describe_media(medium, source) + " is no file" +
                      (folder.empty() ? "" : " in " + quote(folder.string(), 200)),
                  "Say where relative paths start with ‹--media-dir›");
}

Data path_of(const Data& source, std::span<const MediaFile> files, Arena& arena) {
  if (source.is(Kind::list)) {
    const std::span<Data> frames = arena.copy(source.list());
    for (std::size_t i = 0; i < frames.size(); ++i) frames[i] = path_of(frames[i], files.subspan(i), arena);
    return jinja::borrowed_list(frames);
  }
  if (source["path"].is(Kind::string)) return source["path"];
  const std::optional<std::string_view> location = location_of(source);
  return location && !files[0].path.empty() ? jinja::string(*location) : jinja::none();
}

std::string describe_media(Medium medium, const Data& source) {
  const std::string type(kMediumNames[index_of(medium)]);
  if (source.is(Kind::list)) return "a list of frames";
  const std::optional<std::string_view> location = location_of(source);
  return location ? "the " + type + " " + quote(*location, 200) : "an embedded " + type;
}

}  // namespace tokenmill::chat
