#include "store/remote/url.h"

#include <algorithm>
#include <array>
#include <filesystem>

#include "base/text.h"

namespace tokenmill {
namespace {

constexpr std::string_view kAfterScheme = "://";
constexpr std::string_view kSchemeLetters = "abcdefghijklmnopqrstuvwxyz0123456789+";

std::string scheme_of(std::string_view location) {
  const std::size_t end = location.find(kAfterScheme);
  return end == location.npos ? "" : ascii_lower(location.substr(0, end));
}

/// Elsewhere a question mark is a part of a name or of a glob.
std::size_t query_start(std::string_view url) {
  return is_web_url(url) ? std::min(url.find_first_of("?#"), url.size()) : url.size();
}

/// The size of "user:password@" at the start of what follows the scheme.
std::size_t user_size(std::string_view scheme, std::string_view rest) {
  const std::string_view host = rest.substr(0, rest.find_first_of("/?"));
  const std::size_t at = host.rfind('@');
  const std::size_t colon = host.find(':', at + 1);
  // Secret keys have slashes in them, which users do not escape. A port has only digits, and a bucket has
  // none.
  constexpr std::array kStores{"s3", "s3a", "gs", "gcs", "hf", "az", "abfs", "abfss", "oss"};
  const bool may_be_port = std::ranges::find(kStores, scheme) == kStores.end() && colon + 1 != host.size() &&
                           host.find_first_not_of("0123456789", colon + 1) == host.npos;
  const bool runs_on = colon != host.npos && host[at + 1] != '[' && !may_be_port;
  if (const std::size_t later = rest.find('@', host.size()); runs_on && later != rest.npos) return later + 1;
  return at + 1;
}

/// Where the next link of one of fsspec's chains starts, as in zip://a::s3://b.
std::size_t next_link(std::string_view location) {
  for (std::size_t at = 0; (at = location.find("::", at)) != location.npos; at += 2) {
    if (is_url(location.substr(at + 2))) return at + 2;
  }
  return location.npos;
}

}  // namespace

bool is_url(std::string_view location) {
  const std::string scheme = scheme_of(location);
  // A chain may start with a bare scheme, as in simplecache::s3://b.
  const std::size_t end = scheme.find_first_not_of(kSchemeLetters);
  return !scheme.empty() && (end == scheme.npos || (end != 0 && scheme.compare(end, 2, "::") == 0));
}

bool is_web_url(std::string_view location) {
  return scheme_of(location) == "http" || scheme_of(location) == "https";
}

std::string shown_location(std::string_view location) {
  if (!is_url(location)) return std::string(location);
  std::string url;
  for (std::size_t link = 0; (link = next_link(location)) != location.npos; location.remove_prefix(link)) {
    // A query may hold a chain too, and is never shown.
    if (query_start(location) < link) break;
    url.append(shown_location(location.substr(0, link - 2))).append("::");
  }
  const std::string scheme = scheme_of(location);
  const std::string_view rest = location.substr(scheme.size() + kAfterScheme.size());
  // In hf://name@revision, the part before the @ is no user.
  const bool names_revision = scheme == "hf" && rest.find(':') > rest.find('@');
  const std::string last =
      scheme + std::string(kAfterScheme).append(rest.substr(names_revision ? 0 : user_size(scheme, rest)));
  return url.append(last, 0, query_start(last));
}

bool is_named_by_query(std::string_view url) {
  // Those of the signed URLs of S3, CloudFront, GCS and Azure.
  constexpr std::array kSigning{"awsaccesskeyid",
                                "expires",
                                "googleaccessid",
                                "key-pair-id",
                                "policy",
                                "se",
                                "sig",
                                "signature",
                                "sp",
                                "spr",
                                "sr",
                                "st",
                                "sv"};
  for (std::string_view query = url.substr(query_start(url)); query.size() > 1 && query[0] != '#';) {
    const std::string name = ascii_lower(query.substr(1, query.find_first_of("=&#", 1) - 1));
    if (!name.starts_with("x-amz-") && !name.starts_with("x-goog-") &&
        std::ranges::find(kSigning, name) == kSigning.end())
      return true;
    query.remove_prefix(std::min(query.find_first_of("&#", 1), query.size()));
  }
  return false;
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
