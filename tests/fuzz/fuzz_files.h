#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

#include "scratch_folder.h"

namespace tokenmill {

/// Empties the folder and fills it from a fuzzer's input, in which a line "=== NAME" starts each file.
inline void unpack_files(const std::uint8_t* data, std::size_t size, const ScratchFolder& folder) {
  constexpr std::string_view kMark = "\n=== ";
  constexpr std::size_t kLongestName = 80;
  constexpr std::string_view kNameCharacters =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-=%/";
  for (const auto& entry : std::filesystem::directory_iterator(folder.path()))
    std::filesystem::remove_all(entry);
  std::string_view rest(reinterpret_cast<const char*>(data), size);
  while (rest.starts_with(kMark)) {
    rest.remove_prefix(kMark.size());
    const std::string_view part = rest.substr(0, rest.find(kMark));
    rest.remove_prefix(part.size());
    const std::string_view name = part.substr(0, part.find('\n'));
    if (name.empty() || name[0] == '/' || name.size() > kLongestName || name.find("..") != name.npos ||
        name.find_first_not_of(kNameCharacters) != name.npos)
      continue;
    // An earlier file may have the name of one of this one's folders.
    std::error_code is_taken;
    std::filesystem::create_directories((folder.path() / name).parent_path(), is_taken);
    if (!is_taken) folder.write(std::string(name), part.substr(std::min(name.size() + 1, part.size())));
  }
}

}  // namespace tokenmill
