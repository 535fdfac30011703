#include "pipeline/input_splits.h"

#include <algorithm>

#include "base/printable.h"
#include "base/require.h"
#include "pipeline/validation_split.h"
#include "store/remote/locations.h"
#include "store/staging.h"
#include "store/upload/upload_mark.h"

namespace tokenmill {
namespace fs = std::filesystem;

BuildJob job_of_split(const BuildJob& job, const std::string& split, const BuildOptions& options) {
  BuildJob own{{}, job.encoder, job.tokenizer, options, job.open_table};
  std::ranges::copy_if(job.inputs.inputs, std::back_inserter(own.inputs.inputs),
                       [&](const Input& input) { return input.split == split; });
  for (Input& input : own.inputs.inputs) input.split.clear();
  if (split == job.splits().front()) own.inputs.ignored_files = job.inputs.ignored_files;
  if (job.destination) own.destination = job.destination->inner(split);
  return own;
}

std::vector<std::string> BuildJob::splits() const {
  if (draws_validation()) return {std::string(kTrainSplit), std::string(kValidationSplit)};
  std::vector<std::string> names;
  for (const Input& input : inputs.inputs) {
    if (!input.split.empty() && std::ranges::find(names, input.split) == names.end())
      names.push_back(input.split);
  }
  std::ranges::stable_partition(names, [](const std::string& name) { return name == kTrainSplit; });
  return names;
}

bool has_input_splits(const BuildJob& job) {
  return std::ranges::any_of(job.inputs.inputs, [](const Input& input) { return !input.split.empty(); });
}

void check_input_splits(const BuildJob& job) {
  const BuildOptions& options = job.options;
  const char* const obstacle = options.output.empty()         ? "without an output folder"
                               : options.shard                ? "in shards"
                               : options.validation_share > 0 ? "with a validation share"
                               : std::ranges::count(job.inputs.inputs, "", &Input::split) != 0
                                   ? "together with other inputs"
                                   : nullptr;
  if (obstacle != nullptr) {
    const std::string cause = std::string("Splits cannot be kept apart ") + obstacle + ".";
    if (const std::optional<DataError>& refusal = job.inputs.splits_refusal) {
      const std::size_t place_size = std::string_view(DataError(refusal->file(), 0, "").what()).size();
      throw DataError(refusal->file(), 0, std::string(refusal->what()).substr(place_size), cause);
    }
    throw std::invalid_argument(cause + " Pass one of them.");
  }
  for (const std::string& split : job.splits()) {
    require(is_column_name(split) && !split.starts_with('.') && split != kManifestFile,
            quote(split) + " cannot be the name of a split's folder");
  }
}

bool are_splits_built(const BuildJob& job, const std::string& location) {
  const std::vector<std::string> splits = job.splits();
  const std::string manifest = manifest_text_at(location).value_or("");
  return is_own_manifest(manifest) &&
         Json::parse(manifest)["splits"] == Json(Json::Array(splits.begin(), splits.end())) &&
         std::ranges::all_of(splits, [&](const std::string& split) {
           return is_result_of(job_of_split(job, split, job.options), location_in(location, split));
         });
}

BuiltFolder build_splits(const BuildJob& job) {
  const std::vector<std::string> splits = job.splits();
  const fs::path place = resolve_output(job.options.output);
  const auto is_finished = [&] { return !job.options.force && are_splits_built(job, place); };
  const fs::path result = job.options.output / splits.front();
  check_inputs_outside(job, place);
  check_output_folder(place);
  // Without the lock, so that a finished dataset can be reused on a read-only disk.
  if (!Staging::exists_for(place) && is_finished()) return {result, true};

  Staging staging(place, [&] {
    if (job.options.progress) job.options.progress({});
  });
  if (is_finished()) return {result, true};
  std::uint64_t resumed_bytes = 0;
  try {
    for (const std::string& split : splits) {
      BuildOptions options = job.options;
      options.output = staging.folder() / split;
      // What a killed replacement left of another dataset may have a folder of this name.
      if (!is_dataset_folder(options.output)) fs::remove_all(options.output);
      const BuildJob own = job_of_split(job, split, options);
      const BuiltFolder built = build_folder(own);
      resumed_bytes += built.resumed_bytes;
      for (const Input& input : own.inputs.inputs) resumed_bytes += built.reused ? input.bytes : 0;
    }
  } catch (...) {
    staging.keep(!fs::is_empty(staging.folder()));
    throw;
  }
  for (const fs::path& entry : fs::directory_iterator(staging.folder())) {
    if (std::ranges::count(splits, entry.filename().native()) == 0) fs::remove_all(entry);
  }
  write_manifest_of_splits(staging.folder(), job.options.kind, splits);
  staging.publish_as(place);
  return {result, false, resumed_bytes};
}

}  // namespace tokenmill
