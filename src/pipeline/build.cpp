#include "tokenmill/build.h"

#include <fmt/format.h>

#include <algorithm>
#include <random>

#include "base/printable.h"
#include "pipeline/append.h"
#include "pipeline/build_key.h"
#include "pipeline/build_run.h"
#include "pipeline/cache.h"
#include "pipeline/checkpoint.h"
#include "pipeline/input_splits.h"
#include "pipeline/media_log.h"
#include "pipeline/publish.h"
#include "pipeline/reading.h"
#include "pipeline/shard_date.h"
#include "pipeline/validation_split.h"
#include "records/fingerprint.h"
#include "records/shards.h"
#include "store/checkpoint_file.h"
#include "store/metadata.h"
#include "store/remote/locations.h"
#include "store/upload/sent_files.h"
#include "store/verify.h"
#include "tokenmill/error.h"

namespace tokenmill {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kNameDigits = 16;

BuildJob with_own_share(BuildJob job) {
  if (const std::optional<Shard>& shard = job.options.shard)
    job.inputs = share_of(job.inputs, shard->index, shard->count);
  return job;
}

class Builder {
 public:
  explicit Builder(const BuildJob& job)
      : job_(with_own_share(job)), inputs_(job_.inputs.inputs), manifest_(start_manifest(job)) {
    if (!clock_ || !job.options.shard || job.options.output.empty()) return;
    const Json& shard = manifest_.build["shard"];
    const std::string build = hash128(Json::array({shard["key"], shard["count"], shard["inputs"]}).dump());
    agree_on_date(job.destination ? job.destination->output : job.options.output.native(), build, *clock_);
  }

  bool has_made(const std::string& location) const try {
    if (!is_url(location)) return is_up_to_date(location);
    const std::optional<Manifest> found = manifest_at(location);
    return found && has_key(*found) && !first_missing(*found, sizes_below(location)) &&
           has_inputs(parse_sources(read_listed(location, std::string(kSourcesFile), found->all_files()))) &&
           has_same_media(location, *found);
  } catch (const DatasetError&) {
    return false;
  }

  BuiltFolder run() {
    const bool cached = job_.options.output.empty();
    const fs::path place = resolve_output(cached ? cache_folder() / cache_lock_name() : job_.options.output);
    check_inputs_outside(job_, place);
    check_output_folder(place);
    // Without the lock, so that a finished dataset can be reused on a read-only disk.
    if (const auto found = Staging::exists_for(place) ? std::nullopt : find_finished(place))
      return {*found, true};

    Staging staging(place, poll_);
    if (const auto& destination = job_.destination)
      staging.send_to(job_.draws_validation() ? destination->inner(kUnsplitUpload) : *destination);
    const bool has_checkpoint = Checkpoint::load(staging).has_value();
    const bool was_splitting = fs::exists(unsplit_folder(staging));
    staging.keep(has_checkpoint || was_splitting);
    check_not_another_shard(job_.options);
    if (const auto found = find_finished(place)) {
      staging.keep(has_checkpoint);
      return {*found, true};
    }
    std::uint64_t resumed_bytes = 0;
    if (was_splitting ? job_.draws_validation() && is_up_to_date(unsplit_folder(staging))
                      : is_up_to_date(staging.folder())) {
      for (const Input& input : inputs_) resumed_bytes += input.bytes_before(input.bytes);
    } else {
      // A manifest there belongs to other inputs, or to the dataset that the last build replaced.
      if (was_splitting || fs::exists(staging.folder() / kManifestFile)) staging.clear();
      resumed_bytes = fill_staging(job_, manifest_, staging);
    }
    // From here on the manifest does the checkpoint's job.
    staging.keep(true);
    remove_checkpoint(staging);
    if (job_.draws_validation()) {
      split_off_validation(
          staging, ValidationShare::of(job_.options),
          {.progress = [this](const RewriteProgress& /*progress*/) { poll_(); },
           .threads = job_.options.threads,
           .memory = job_.options.memory ? std::optional(*job_.options.memory / 4) : std::nullopt,
           .checkpoint_interval = job_.checkpoint_interval},
          job_.rows_before.has_value());
      for (const std::string& split : job_.splits())
        copy_media_log(unsplit_folder(staging), staging.folder() / split);
    }
    const fs::path output = cached ? place.parent_path() / cache_name(staging) : place;
    staging.publish_as(output);
    return {cached ? output : named_result(), false, resumed_bytes};
  }

 private:
  fs::path named_result() const {
    return job_.draws_validation() ? job_.options.output / kTrainSplit : job_.options.output;
  }

  /// A cached dataset's name starts with a hash of what is known without reading the inputs.
  std::string cache_prefix() const {
    Hasher hasher;
    hasher.update(manifest_.build.at("key").as_string());
    for (const Input& input : inputs_)
      hasher.update(fmt::format("{}/{}/", input_file_name(input.name), input.bytes));
    return hasher.hex().substr(0, kNameDigits);
  }

  /// Streams cannot be told apart beforehand, so their builds should not wait for each other.
  std::string cache_lock_name() const {
    if (std::ranges::all_of(inputs_, &Input::can_be_read_twice)) return cache_prefix();
    return fmt::format("stream-{:x}", std::random_device()());
  }

  /// The name ends with a hash of the rows, so it never comes to mean other data.
  std::string cache_name(const Staging& staging) const {
    Hasher hasher;
    const Dataset dataset = Dataset::open(staging.folder());
    for (const auto& [name, file] : manifest_of(dataset).parts[0].files) {
      if (name != kSourcesFile && name != kMediaLog) hasher.update(file.xxh128);
    }
    return cache_prefix() + "-" + hasher.hex().substr(0, kNameDigits);
  }

  std::optional<fs::path> find_finished(const fs::path& place) const {
    if (job_.options.force) return std::nullopt;
    if (job_.draws_validation() && !is_up_to_date(job_.options.output / kValidationSplit))
      return std::nullopt;
    const std::vector<fs::path> candidates = job_.options.output.empty()
                                                 ? cached_datasets(place.filename().string())
                                                 : std::vector{named_result()};
    for (const fs::path& folder : candidates) {
      if (is_up_to_date(folder)) return folder;
    }
    return std::nullopt;
  }

  bool is_up_to_date(const fs::path& folder) const try {
    if (!is_dataset_folder(folder)) return false;
    if (is_partly_sent(folder)) {
      const std::optional<Manifest> found = manifest_at(folder);
      return found && has_key(*found) && has_unsent_files(folder, *found) &&
             has_inputs(parse_sources(read_file(folder / kSourcesFile))) && has_same_media(folder, *found);
    }
    const Dataset dataset = Dataset::open(folder);
    if (!has_key(manifest_of(dataset))) return false;
    std::vector<Source> sources;
    for_each_source(dataset, [&](const Source& source) { sources.push_back(source); });
    return has_inputs(sources) && has_same_media(folder, manifest_of(dataset)) &&
           is_fit_for_reuse(dataset, poll_);
  } catch (const DatasetError&) {
    return false;
  }

  bool has_same_media(const std::string& location, const Manifest& found) const {
    return !job_.encoder.schema().reads_media || are_media_unchanged(location, found, poll_);
  }

  bool has_key(const Manifest& found) const {
    // Rows that tell the date are made anew on another day. A shard must tell the time that all shards do.
    const std::string date = found.records["date"].string_or("");
    const std::size_t compared = clock_ && clock_->is_agreed ? date.size() : date.find('T');
    if (clock_ && !clock_->text().starts_with(date.substr(0, compared))) return false;
    return found.build["key"] == manifest_.build["key"] && found.parts.size() == 1 &&
           found.parts[0].folder == ".";
  }

  bool has_inputs(const std::vector<Source>& sources) const {
    // An input may have moved to another folder, but its own name can decide how it is read.
    return std::ranges::equal(inputs_, sources, [this](const Input& input, const Source& source) {
      return input_file_name(input.name) == input_file_name(source.name) && has_content(input, source, poll_);
    });
  }

  const BuildJob job_;
  const std::vector<Input>& inputs_;
  Manifest manifest_;
  const std::shared_ptr<jinja::Clock> clock_ = job_.encoder.schema().clock;
  std::function<void()> poll_ = [&progress = job_.options.progress] {
    if (progress) progress({});
  };
};

}  // namespace

void check_inputs_outside(const BuildJob& job, const fs::path& output) {
  if (!fs::exists(output)) return;
  fs::path checked = "/";
  for (const Input& input : job.inputs.inputs) {
    const fs::path folder = fs::path(input.name).parent_path();
    if (input.kind != Input::Kind::file || input.is_remote() || folder == std::exchange(checked, folder))
      continue;
    if (!(resolve_output(folder.empty() ? "." : folder) / "").string().starts_with((output / "").string()))
      continue;
    throw DatasetError(
        "the input " + printable(input.name) + " is inside the output, which a build replaces as a whole",
        "Choose another output.");
  }
}

BuiltFolder build_folder(const BuildJob& job) {
  check_job(job);
  if (job.options.append) {
    const Published grown = append_build(job);
    return {grown.datasets[0].first, grown.reused, grown.resumed_bytes};
  }
  return has_input_splits(job) ? build_splits(job) : Builder(job).run();
}

BuildResult run_build(const BuildJob& job) {
  const BuiltFolder built = build_folder(job);
  return {Dataset::open(built.path), built.reused, built.resumed_bytes};
}

bool is_result_of(const BuildJob& job, const std::string& location) {
  check_job(job);
  if (has_input_splits(job)) return are_splits_built(job, location);
  const Builder builder(job);
  if (!job.draws_validation()) return builder.has_made(location);
  return is_dataset_at(location) && builder.has_made(location_in(location, kTrainSplit)) &&
         builder.has_made(location_in(location, kValidationSplit));
}

BuildResult build(const std::vector<std::string>& inputs, const Tokenizer& tokenizer,
                  const BuildOptions& options) {
  // Only the Python package reaches URLs; this says so.
  if (is_url(options.output.native())) RemoteStore::serving(options.output.native());
  InputList list;
  list.keeps_splits = true;
  for (const std::string& name : inputs) list.add(name, options.output);
  BuildOptions fitted = options;
  detect_ids(fitted, list, {});
  const std::unique_ptr<Encoder> encoder = make_encoder(tokenizer, fitted);
  return run_build({std::move(list), *encoder, tokenizer, fitted});
}

}  // namespace tokenmill
