#include "calibration/output_folder.h"

#include "base/printable.h"
#include "calibration/stored_sets.h"
#include "store/staging.h"
#include "tokenmill/error.h"

namespace tokenmill::calibration {
namespace {

namespace fs = std::filesystem;

void check_outside(const Source& source, const fs::path& output) {
  if (!(resolve_output(source.name) / "").string().starts_with((output / "").string())) return;
  throw DatasetError(
      "the input " + printable(source.name) + " is inside the output, which is replaced as a whole",
      "Choose another output.");
}

}  // namespace

Json write_sets(std::span<const NamedSet> sets, const std::optional<Tokenizer>& tokenizer,
                std::span<const ArrayFormat> exports, const fs::path& output, const Poll& poll) {
  const fs::path place = resolve_output(output);
  Json manifest = Json::object({{"format", "tokenmill"}, {"version", 1}, {"kind", "calibration"}});
  Json splits;
  for (const NamedSet& named : sets) {
    for (const Source& source : named.set.sources) check_outside(source, place);
    splits.push_back(named.name);
  }
  manifest.set("splits", std::move(splits));

  Staging staging(place, poll);
  staging.clear();
  for (const auto& [name, set, rows] : sets) {
    store_set(set, {rows, tokenizer}, staging.folder() / name, poll);
    for (const ArrayFormat format : exports)
      write_array(set.ids.span(), rows, format, staging.folder() / name);
    manifest.set(name, describe(set));
  }
  replace_file(staging.folder() / kManifestFile, with_checksum(manifest));
  staging.publish_as(place);
  return manifest;
}

}  // namespace tokenmill::calibration
