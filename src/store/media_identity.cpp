#include "store/media_identity.h"

#include <filesystem>

#include "base/hash.h"
#include "tokenmill/error.h"

namespace tokenmill {

std::uint64_t hash_of_media(const DatasetReader& reader, std::uint64_t row, std::uint64_t seed,
                            std::string_view folder) try {
  const auto add = [&](const Json& path) {
    if (path.is_string())
      seed = hash64((std::filesystem::path(folder) / path.as_string()).lexically_normal().native(), seed);
  };
  const std::vector<ColumnRole>& roles = reader.manifest().roles;
  for (std::size_t column = 0; column < roles.size(); ++column) {
    if (roles[column] != ColumnRole::media) continue;
    const std::string_view text = reader.read(row, column).bytes();
    if (text == "[]") continue;
    const Json media = Json::parse(text);
    for (const Json& medium : media.as_array()) {
      add(medium["path"]);
      if (medium["path"].is_array()) {
        for (const Json& frame : medium["path"].as_array()) add(frame);
      }
      // Older datasets have no hash of embedded bytes, so none of those rows is known to be like another.
      if (medium.contains("index")) seed = hash64(medium["xxh128"].string_or(std::to_string(row)), seed);
    }
  }
  return seed;
} catch (const JsonError& error) {
  throw DatasetError("the media of row " + std::to_string(row) + " are damaged: " + error.what(),
                     kDamageRemedy);
}

}  // namespace tokenmill
