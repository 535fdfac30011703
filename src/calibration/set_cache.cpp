#include "calibration/set_cache.h"

#include <algorithm>

#include "base/without_sync.h"
#include "calibration/stored_sets.h"
#include "calibration/text_sets.h"
#include "pipeline/cache.h"
#include "records/fingerprint.h"
#include "records/formats.h"
#include "store/staging.h"
#include "tokenizer/engine.h"
#include "tokenmill/error.h"

namespace tokenmill::calibration {
namespace {

namespace fs = std::filesystem;

/// Raised whenever the same request comes to give another set, so that no older one is reused.
constexpr int kRevision = 1;
constexpr std::size_t kNameDigits = 16;

/// An entry's name starts with a hash of what is known without reading the inputs.
std::string name_prefix(const TextSource& source, const FramedEncoder& encoder, const Selection& selection) {
  const auto& [prefix, suffix] = encoder.added;
  Json key =
      Json::array({kRevision, selection.to_json(), source.to_json(), encoder.tokenizer.engine().fingerprint(),
                   encoder.tokenizer.splits_special_tokens(), Json::Array(prefix.begin(), prefix.end()),
                   Json::Array(suffix.begin(), suffix.end())});
  for (const Input& input : source.inputs)
    key.push_back(Json::array({input.bytes, static_cast<int>(format_by_name(input.name))}));
  return "calibration-" + hash128(key.dump()).substr(0, kNameDigits);
}

std::string name_suffix(const TokenSet& set) {
  Hasher hasher;
  for (const Source& source : set.sources) hasher.update(source.digest);
  return "-" + hasher.hex().substr(0, kNameDigits);
}

std::optional<TokenSet> find(const std::string& prefix, const TextSource& source, const Poll& poll) {
  for (const fs::path& folder : cached_datasets(prefix)) {
    std::optional<TokenSet> set = load_set(folder, poll);
    const auto is_same = [&](const Input& input, const Source& read) {
      return has_content(input, read, poll);
    };
    if (!set || !std::ranges::equal(source.inputs, set->sources, is_same)) continue;
    // The files may have moved.
    for (std::size_t i = 0; i < source.inputs.size(); ++i) set->sources[i].name = source.inputs[i].name;
    return set;
  }
  return std::nullopt;
}

/// A cache that is out of reach must not cost the result.
void try_cache(FunctionRef<void()> use) {
  try {
    use();
  } catch (const fs::filesystem_error&) {
    return;
  } catch (const Error&) {
    return;
  }
}

}  // namespace

TokenSet select_cached(const TextSource& source, const FramedEncoder& encoder, const Selection& selection,
                       const Poll& poll) {
  if (!source.can_be_read_twice()) return select_from_text(source, encoder, selection, poll);
  const std::string prefix = name_prefix(source, encoder, selection);
  std::optional<TokenSet> found;
  try_cache([&] { found = find(prefix, source, poll); });
  if (found) return std::move(*found);

  TokenSet set = select_from_text(source, encoder, selection, poll);
  try_cache([&] {
    const fs::path entry = resolve_output(cache_folder() / (prefix + name_suffix(set)));
    // A crash may have cost an entry its manifest, and only a dataset can be replaced.
    if (fs::exists(entry) && !is_dataset_folder(entry)) fs::remove_all(entry);
    const WithoutSync unsynced;
    store_set(set, {1, encoder.tokenizer, false}, entry, poll);
  });
  return set;
}

}  // namespace tokenmill::calibration
