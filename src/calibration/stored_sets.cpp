#include "calibration/stored_sets.h"

#include <algorithm>

#include "base/file.h"
#include "base/utf8.h"
#include "store/dataset_writer.h"
#include "store/dtype.h"
#include "store/metadata.h"
#include "store/verify.h"
#include "tokenizer/engine.h"
#include "tokenmill/error.h"

namespace tokenmill::calibration {
namespace {

/// Empty unless each row is a window whose line is known.
std::vector<std::uint64_t> origin_entries(const TokenSet& set, std::uint64_t rows) {
  const Json& origins = set.description["origins"];
  std::vector<std::uint64_t> entries;
  if (origins.is_null() || origins.as_array().size() != rows) return entries;
  for (const Json& origin : origins.as_array()) {
    if (origin.contains("line"))
      entries.push_back(origin["source"].as_count() << kOriginLineBits | origin["line"].as_count());
  }
  return entries;
}

}  // namespace

Json describe(const TokenSet& set) {
  Json::Array sources;
  for (const Source& source : set.sources) {
    sources.push_back(Json::object({{"file", utf8::replace_invalid(source.name)},
                                    {"bytes", source.bytes},
                                    {"xxh128", source.digest.empty() ? Json() : Json(source.digest)}}));
  }
  Json description = set.description;
  description.set("sources", std::move(sources));
  return description;
}

void store_set(const TokenSet& set, const StoredForm& form, const std::filesystem::path& output,
               const Poll& poll) {
  const std::size_t id_limit = form.tokenizer ? form.tokenizer->id_limit() : std::ranges::max(set.ids) + 1UL;
  Manifest manifest;
  manifest.kind = "calibration";
  manifest.columns = {{std::string(kInputIds), ColumnLayout::ragged, dtype_for_ids(id_limit)}};
  manifest.build = describe(set);

  RowBatch batch;
  ColumnBatch& column = batch.emplace_back(manifest.columns[0]);
  const std::size_t length = set.ids.size() / form.rows;
  for (std::uint64_t row = 0; row < form.rows; ++row) {
    column.append_ids(set.ids.span().subspan(row * length, length));
    column.end_row();
  }

  Staging staging(output, poll);
  staging.clear();
  DatasetWriter writer(staging, manifest.columns);
  if (form.tokenizer) {
    const TokenizerEngine& engine = form.tokenizer->engine();
    manifest.tokenizer = {
        form.tokenizer->name(), engine.fingerprint(), engine.source().use_fast, id_limit, {}};
    if (form.carries_tokenizer) writer.add_tokenizer_files(engine.files());
  }
  writer.append(batch, origin_entries(set, form.rows));
  for (const Source& source : set.sources) writer.add_source(source);
  writer.finish(std::move(manifest));
  staging.publish_as(output);
}

std::optional<TokenSet> load_set(const std::filesystem::path& folder, const Poll& poll) try {
  if (!verify(folder, std::nullopt, poll).empty()) return std::nullopt;
  const Dataset dataset = Dataset::open(folder);
  TokenSet set{{}, parse_sources(read_file(folder / kSourcesFile)), manifest_of(dataset).build};
  set.description.erase("sources");
  for (std::uint64_t row = 0; row < dataset.size(); ++row) set.ids.append(dataset.ids(row));
  return set;
} catch (const DatasetError&) {
  return std::nullopt;
}

}  // namespace tokenmill::calibration
