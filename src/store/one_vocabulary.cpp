#include "store/one_vocabulary.h"

#include <algorithm>
#include <set>
#include <stdexcept>

#include "base/printable.h"
#include "store/metadata.h"

namespace tokenmill {
namespace {

/// A dataset that is named as Megatron wants it, DIR/input_ids, still has its tokenizer in DIR.
Dataset holder_of(const Dataset& dataset) try {
  const DatasetMetadata& metadata = metadata_of(dataset);
  const std::filesystem::path& prefix = metadata.absolute_path;
  if (!metadata.is_pair() || prefix.filename() != kInputIds) return dataset;
  const bool is_appended = prefix.parent_path().filename().native().starts_with("part-");
  const Dataset holder =
      Dataset::open(is_appended ? prefix.parent_path().parent_path() : prefix.parent_path());
  const std::string file =
      (is_appended ? prefix.parent_path().filename() / kInputIds : std::filesystem::path(kInputIds))
          .concat(".bin");
  return manifest_of(holder).all_files().contains(file) ? holder : dataset;
} catch (const std::runtime_error&) {
  return dataset;  // The pair was copied alone.
}

}  // namespace

void check_one_vocabulary(const std::vector<Dataset>& datasets) {
  std::set<std::string> fingerprints;
  std::vector<Dataset> kinds;
  if (datasets.size() < 2) return;
  for (const Dataset& given : datasets) {
    const Dataset dataset = holder_of(given);
    const std::optional<StoredTokenizer>& stored = manifest_of(dataset).tokenizer;
    if (stored && fingerprints.insert(stored->fingerprint).second) kinds.push_back(dataset);
  }
  if (kinds.size() < 2) return;
  // Those that agree with the largest agree with each other.
  std::ranges::stable_sort(kinds, std::greater(),
                           [](const Dataset& dataset) { return manifest_of(dataset).tokenizer->id_limit; });
  const Tokenizer largest = kinds[0].tokenizer();
  for (const Dataset& dataset : std::span(kinds).subspan(1)) {
    const Tokenizer other = dataset.tokenizer();
    for (TokenId id = 0; id < other.id_limit(); ++id) {
      if (largest.id_to_token(id) == other.id_to_token(id)) continue;
      throw std::invalid_argument(
          printable(kinds[0].path().string()) + " and " + printable(dataset.path().string()) +
          " cannot be mixed: their tokenizers give the id " + std::to_string(id) + " to different tokens");
    }
  }
}

}  // namespace tokenmill
