#pragma once
// The text that illustrates a dropped row. A dataset is made to be shared, and what was taken out of it, such
// as private or toxic text, must not travel along. So the text stays in the user's cache, under its hash.

#include <filesystem>
#include <string>
#include <string_view>

namespace tokenmill {

std::filesystem::path excerpts_folder();

/// For its owner alone. Does nothing if the cache cannot be written.
void save_excerpt(std::string_view text);

/// The text with that hash128(), or nothing if this cache lacks it.
std::string find_excerpt(std::string_view hash);

}  // namespace tokenmill
