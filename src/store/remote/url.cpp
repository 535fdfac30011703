#include "store/remote/url.h"

#include <algorithm>
#include <array>
#include <filesystem>

#include "base/printable.h"
#include "base/text.h"
#include "store/remote/remote_store.h"

namespace tokenmill {
namespace {

constexpr std::string_view kSchemeLetters = "abcdefghijklmnopqrstuvwxyz0123456789+-";

/// Where the scheme starts that ends at `colon`.
std::size_t scheme_start(std::string_view text, std::size_t colon) {
  return ascii_lower(text.substr(0, colon)).find_last_not_of(kSchemeLetters) + 1;
}

void replace_each(std::string& text, const std::string& from, const std::string& to) {
  for (std::size_t at = 0; (at = text.find(from, at)) != text.npos; at += to.size())
    text.replace(at, from.size(), to);
}

}  // namespace

bool is_url(std::string_view location) {
  const std::size_t colon = location.find(":/");
  if (colon == location.npos) return false;
  const std::string scheme = ascii_lower(trim(location.substr(0, colon)));
  // What a path library makes of a URL is refused as one, since a path would be shown with its credentials.
  constexpr std::array kCommon{"gcs", "gs", "hf", "http", "https", "s3", "s3a"};
  if (!location.substr(colon).starts_with("://")) return std::ranges::find(kCommon, scheme) != kCommon.end();
  // A chain may start with a bare scheme, as in simplecache::s3://b.
  const std::size_t end = scheme.find_first_not_of(kSchemeLetters);
  return !scheme.empty() && (end == scheme.npos || (end != 0 && scheme.compare(end, 2, "::") == 0));
}

bool is_web_url(std::string_view location) {
  const std::string start = ascii_lower(location.substr(0, 8));
  return start.starts_with("http://") || start.starts_with("https://");
}

std::string shown_location(std::string_view location) {
  if (!is_url(location)) return std::string(location);
  if (RemoteStore* const store = RemoteStore::installed()) return store->shown(location);
  return std::string(location.substr(0, location.find(":/"))) + "://...";
}

bool is_named_by_query(std::string_view url) { return RemoteStore::serving(url).is_named_by_query(url); }

std::string without_credentials(std::string_view text) {
  std::string clean;
  for (std::size_t colon = 0; (colon = text.find("://")) != text.npos;) {
    const std::size_t start = scheme_start(text, colon);
    const std::string_view word = text.substr(0, text.find_first_of(" \n", colon));
    const std::size_t end = word.find_last_not_of("'\",:;)}") + 1;
    clean.append(text.substr(0, start)).append(shown_location(text.substr(start, end - start)));
    text.remove_prefix(end);
  }
  return clean.append(text);
}

std::string without_credentials(std::string text, std::span<const std::string> arguments) {
  for (const std::string& argument : arguments) {
    const std::size_t colon = argument.find(":/");
    if (colon == argument.npos) continue;
    const std::size_t start = scheme_start(argument, colon);
    const std::string shown = shown_location(argument.substr(start));
    // With and without what leads it, such as --output=.
    for (const std::size_t from : {std::size_t{0}, start}) {
      const std::string given = argument.substr(from);
      const std::string safe = argument.substr(from, start - from) + shown;
      replace_each(text, quote(given), quote(safe));
      replace_each(text, printable(given), printable(safe));
      replace_each(text, given, safe);
    }
  }
  return without_credentials(text);
}

std::string location_in(std::string_view folder, std::string_view name) {
  const std::string inner = std::filesystem::path(name).lexically_normal();
  if (!is_url(folder)) return std::filesystem::path(folder) / inner;
  return RemoteStore::serving(folder).join(folder, inner);
}

}  // namespace tokenmill
