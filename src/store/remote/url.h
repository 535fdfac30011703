#pragma once
// A location is a path or a URL. A URL may hold credentials, so only shown_location() is ever written down.

#include <span>
#include <string>
#include <string_view>

namespace tokenmill {

bool is_url(std::string_view location);
/// Whether it is an http or https URL, below which nothing can be listed or written.
bool is_web_url(std::string_view location);

/// A URL without its user, password and query, or only its scheme if there is no RemoteStore to parse it.
/// A path stays as it is.
std::string shown_location(std::string_view location);
/// The same for each URL in a message, which is taken to end at a space.
std::string without_credentials(std::string_view text);
/// The same for a message that may repeat a command's arguments, whose URLs may have spaces in them.
std::string without_credentials(std::string text, std::span<const std::string> arguments);

/// Whether its query may say which file is meant, so that shown_location() does not. A signature does not.
bool is_named_by_query(std::string_view url);

/// The location of a file in a folder.
std::string location_in(std::string_view folder, std::string_view name);

}  // namespace tokenmill
