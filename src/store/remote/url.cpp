#include "store/remote/url.h"

#include <algorithm>
#include <filesystem>

#include "base/text.h"

namespace tokenmill {
namespace {

constexpr std::string_view kAfterScheme = "://";
constexpr std::string_view kSchemeLetters = "abcdefghijklmnopqrstuvwxyz0123456789+";

/// Elsewhere a question mark is a part of a name or of a glob.
std::size_t query_start(std::string_view url) {
  return is_web_url(url) ? std::min(url.find_first_of("?#"), url.size()) : url.size();
}

/// The size of "user:password@" at the start of what follows the scheme.
std::size_t user_size(std::string_view rest) {
  const std::string_view host = rest.substr(0, rest.find_first_of("/?"));
  if (const std::size_t at = host.rfind('@'); at != host.npos) return at + 1;
  // Secret keys have slashes in them, which users do not escape. A port has only digits.
  const std::size_t colon = host.find(':');
  const bool has_password =
      colon != host.npos && !host.starts_with('[') &&
      (colon + 1 == host.size() || host.find_first_not_of("0123456789", colon + 1) != host.npos);
  return has_password && rest.find('@') != rest.npos ? rest.find('@') + 1 : 0;
}

}  // namespace

bool is_url(std::string_view location) {
  const std::size_t end = location.find_first_not_of(kSchemeLetters);
  return end != 0 && end != location.npos && location.substr(end).starts_with(kAfterScheme);
}

bool is_web_url(std::string_view location) {
  return location.starts_with("http://") || location.starts_with("https://");
}

std::string shown_location(std::string_view location) {
  if (!is_url(location)) return std::string(location);
  const std::size_t start = location.find(kAfterScheme) + kAfterScheme.size();
  const std::string_view rest = location.substr(start);
  // In hf://name@revision, the part before the @ is no user.
  const bool names_revision = location.starts_with("hf://") && rest.find(':') > rest.find('@');
  std::string url =
      std::string(location.substr(0, start)).append(rest.substr(names_revision ? 0 : user_size(rest)));
  url.resize(query_start(url));
  return url;
}

std::string without_credentials(std::string_view text) {
  std::string clean;
  for (std::size_t mark = 0; (mark = text.find(kAfterScheme)) != text.npos;) {
    const std::size_t start = ascii_lower(text.substr(0, mark)).find_last_not_of(kSchemeLetters) + 1;
    // An apostrophe may be a part of a URL, so only the last one can close it.
    std::size_t end = std::min(text.find_first_of(" \n\"", mark), text.size());
    if (const std::size_t last = text.rfind('\'', end - 1);
        start != 0 && text[start - 1] == '\'' && last > mark)
      end = text.substr(last + 1, end - last - 1).find_first_not_of(",.:;)]}") == text.npos ? last : end;
    end = std::min(end, text.find("::", text.find('/', mark + kAfterScheme.size())));
    if (text[end - 1] == ':') --end;
    clean.append(text.substr(0, start))
        .append(shown_location(
            ascii_lower(text.substr(start, mark - start)).append(text.substr(mark, end - mark))));
    text.remove_prefix(end);
  }
  return clean.append(text);
}

std::string location_in(std::string_view folder, std::string_view name) {
  const std::string inner = std::filesystem::path(name).lexically_normal();
  if (!is_url(folder)) return std::filesystem::path(folder) / inner;
  const std::size_t query = query_start(folder);
  std::string url(folder.substr(0, query));
  return url.append(url.ends_with('/') ? "" : "/").append(inner).append(folder.substr(query));
}

}  // namespace tokenmill
