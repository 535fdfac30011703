#include "store/one_vocabulary.h"

#include <algorithm>
#include <set>
#include <stdexcept>

#include "base/printable.h"
#include "store/metadata.h"

namespace tokenmill {

void check_one_vocabulary(const std::vector<Dataset>& datasets) {
  std::set<std::string> fingerprints;
  std::vector<Dataset> kinds;
  for (const Dataset& dataset : datasets) {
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
