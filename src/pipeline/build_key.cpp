#include "pipeline/build_key.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/hash.h"
#include "base/require.h"
#include "base/utf8.h"
#include "options/option.h"
#include "pipeline/input_splits.h"
#include "pipeline/validation_draw.h"
#include "records/formats.h"
#include "records/transcoding.h"
#include "store/metadata.h"
#include "store/remote/locations.h"
#include "store/roles.h"
#include "tokenizer/engine.h"

namespace tokenmill {
namespace {

/// Raised whenever the same inputs and options come to give other rows, so that no older dataset is reused.
constexpr int kBuildRevision = 2;

/// A dataset's text has its template's markup, and does not tell the prompts from the answers.
void check_no_labels_are_lost(const BuildJob& job) {
  const auto is_target = [](ColumnRole role) {
    return is_labels(role) || role == ColumnRole::decoder_labels;
  };
  Manifest built;
  built.columns = job.encoder.schema().columns;
  built.roles = job.encoder.schema().roles;
  complete_roles(built);
  if (std::ranges::any_of(built.roles, is_target)) return;
  for (const Input& input : job.inputs.inputs) {
    if (input.kind != Input::Kind::dataset) continue;
    const std::optional<Manifest> found =
        input.opened ? manifest_of(*input.opened) : manifest_at(input.path());
    if (!found || std::ranges::none_of(found->roles, is_target)) continue;
    throw DataError(input.name, 0, "the dataset has labels, which would be lost in encoding its text anew",
                    "Build from its raw records. To train on all of its text, build from what `tokenmill "
                    "decode` writes.");
  }
}

/// Adds what a merge needs to see that shards belong together, and gives the shard a key of its own.
void describe_shard(const BuildJob& job, Manifest& manifest) {
  Hasher inputs;
  for (const Input& input : job.inputs.inputs)
    inputs.update(fmt::format("{}/{}/", input_file_name(input.name), input.extent()));
  const Json shard = Json::object({{"index", job.options.shard->index},
                                   {"count", job.options.shard->count},
                                   {"key", manifest.build["key"]},
                                   {"inputs", inputs.hex()}});
  manifest.build.set("key", hash128(shard.dump()));
  manifest.build.set("shard", shard);
  if (const auto column = job.encoder.schema().numbered_column)
    manifest.numbered = manifest.columns[*column].name;
}

/// A file that moves to another partition gives other rows, if they have such a column.
std::optional<std::string> hash_of_partitions(const BuildJob& job) {
  Hasher hasher;
  bool is_read = false;
  for (const Input& input : job.inputs.inputs) {
    if (input.partition.empty()) continue;
    hasher.update(input.partition.to_json().dump());
    for (const Field& field : job.encoder.schema().fields)
      is_read |= input.partition.find(field).kind != ValueKind::missing;
  }
  return is_read ? std::optional(hasher.hex()) : std::nullopt;
}

}  // namespace

std::string input_file_name(const std::string& path) {
  const std::filesystem::path whole(utf8::replace_invalid(path));
  return (whole.has_filename() ? whole : whole.parent_path()).filename();
}

void check_job(const BuildJob& job) {
  const BuildOptions& options = job.options;
  format_named(options.input_format);
  check_encoding(options.encoding);
  require(!job.inputs.inputs.empty(), "there are no inputs");
  require(job.inputs.inputs.size() <= kMaxSources,
          fmt::format("a build takes at most {} inputs", kMaxSources));
  require(job.encoder.schema().fields.size() <= kMaxFields,
          fmt::format("a build reads at most {} fields", kMaxFields));
  require(std::ranges::count(job.inputs.inputs, kStandardInput, &Input::name) <= 1,
          "standard input can be read only once");
  const double share = options.max_bad_share.value_or(0);
  require(share >= 0 && share <= 1, "the share of bad records must be from 0 to 1");
  require(options.validation_share >= 0 && options.validation_share < 1,
          "the validation share must be from 0 to below 1");
  require(options.validation_share == 0 || !options.output.empty(),
          "a validation share needs an output folder");
  require(!options.shard || options.shard->index < options.shard->count,
          "shards count from 0, so a shard's number must be below the count of shards");
  require(utf8::is_valid(job.encoder.schema().options.dump() + describe_options(options).dump()),
          "the options are not valid UTF-8");
  if (has_input_splits(job)) check_input_splits(job);
  check_no_labels_are_lost(job);
  if (!options.append) return;
  require(!options.output.empty(), "‹--append› needs an output");
  require(!options.shard && !options.force, "‹--append› excludes ‹--shard› and ‹--force›");
  require(options.validation_share == 0 || options.validation_draw == ValidationDraw::hash,
          "‹--append› needs ‹--validation-draw hash›, since ms-swift draws other records as the data grows");
  require(job.inputs.inputs.size() == (has_input_splits(job) ? job.splits().size() : 1) ||
              std::ranges::all_of(job.inputs.inputs, &Input::can_be_read_twice),
          "‹--append› takes a stream or Python's records only alone, so that it can tell if they are there "
          "already");
}

Manifest start_manifest(const BuildJob& job) {
  const BuildOptions& options = job.options;
  const Schema& schema = job.encoder.schema();
  Manifest manifest;
  manifest.kind = options.kind;
  manifest.columns = schema.columns;
  manifest.added = schema.added;
  if (const std::optional<Tokenizer>& tokenizer = job.carried_tokenizer()) {
    const TokenizerEngine& engine = tokenizer->engine();
    manifest.tokenizer = {"", engine.fingerprint(), engine.source().use_fast, tokenizer->id_limit(), {}};
  }
  Json all = describe_options(options);
  for (const auto& [name, value] : schema.options.as_object()) all.set(name, value);
  if (std::optional<std::string> hash = hash_of_partitions(job)) all.set("partitions", *hash);
  if (options.validation_share > 0) all.set("validation", ValidationShare::of(options).to_json());
  // Memory lowers the limits, and so decides which records are skipped.
  if (options.memory && options.bad_records == BadRecords::skip) all.set("memory", *options.memory);
  manifest.build = Json::object({{"revision", kBuildRevision}, {"options", all}});
  manifest.build.set("key", hash128(manifest.dump()));
  // After the key, since they change no row.
  manifest.roles = schema.roles;
  manifest.traits = schema.traits;
  complete_roles(manifest);

  if (options.shard) describe_shard(job, manifest);
  if (job.tokenizer) manifest.tokenizer->name = job.tokenizer->name();
  Json::Array ignored_files;
  for (const std::string& file : job.inputs.ignored_files)
    ignored_files.emplace_back(utf8::replace_invalid(file));
  if (!ignored_files.empty()) manifest.build.set("passed_over", std::move(ignored_files));
  return manifest;
}

}  // namespace tokenmill
