#include "pipeline/append.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/hash.h"
#include "base/printable.h"
#include "base/require.h"
#include "base/text.h"
#include "pipeline/build_key.h"
#include "pipeline/input_splits.h"
#include "pipeline/media_log.h"
#include "pipeline/new_inputs.h"
#include "store/record_counts.h"
#include "store/remote/locations.h"
#include "store/replace.h"
#include "store/staging.h"
#include "store/upload/upload.h"
#include "store/verify.h"
#include "tokenmill/error.h"

namespace tokenmill {
namespace {

namespace fs = std::filesystem;

/// By split; a single dataset has the empty name.
using Manifests = std::map<std::string, Manifest>;

std::string location_of_split(const std::string& folder, const std::string& split) {
  return split.empty() ? folder : location_in(folder, split);
}

Manifests manifests_at(const std::string& output) {
  std::vector<std::string> splits = splits_in(output);
  if (splits.empty()) splits.emplace_back();
  Manifests found;
  for (const std::string& split : splits) {
    if (auto manifest = manifest_at(location_of_split(output, split))) {
      found.emplace(split, std::move(*manifest));
    } else if (!split.empty()) {
      throw DatasetError(printable(shown_location(location_in(output, split))) + " is missing",
                         kDamageRemedy);
    }
  }
  return found;
}

std::string hash_of(const Manifests& manifests) {
  Hasher hasher;
  for (const auto& [split, manifest] : manifests) hasher.update(split + manifest.dump());
  return hasher.hex();
}

/// A stream is known only once it has been read. Row numbers differ, so the columns of ids and text tell.
bool has_same_rows(const Manifest& manifest, const Part& added, std::optional<std::size_t> numbered) {
  return std::ranges::any_of(manifest.parts, [&](const Part& part) {
    return std::ranges::all_of(added.files, [&](const auto& file) {
      const fs::path name = file.first;
      const bool tells = name.extension() == ".idx" || (name.extension() == ".bin" && name != kOriginFile);
      if (!tells || (numbered && name.stem() == manifest.columns[*numbered].name)) return true;
      return part.files.contains(file.first) && part.files.at(file.first).xxh128 == file.second.xxh128;
    });
  });
}

std::string next_part_of(const Manifest& manifest) {
  return fmt::format("part-{:05}", manifest.parts.size());
}

Manifest with_part(Manifest manifest, const Manifest& built) {
  const std::uint64_t rows_before = manifest.rows();
  Part part = built.parts.at(0);
  part.folder = next_part_of(manifest);
  manifest.parts.push_back(std::move(part));
  RecordCounts counts = RecordCounts::from_json(manifest.records);
  counts.add(RecordCounts::from_json(built.records));
  manifest.records = counts.to_json();
  manifest.history.push_back(
      Json::object({{"operation", "append"},
                    {"options", Json::object({{"part", manifest.parts.back().folder}})},
                    {"inputs", 1},
                    {"rows_in", rows_before},
                    {"rows_out", manifest.rows()},
                    {"dropped", built.records["dropped"]}}));
  return manifest;
}

class Appender {
 public:
  explicit Appender(const BuildJob& job) : job_(job), output_(job.options.output), splits_(job.splits()) {
    options_.append = false;
    if (splits_.empty()) splits_.emplace_back();
  }

  Published run() {
    require(!is_url(output_) || splits_[0].empty(),
            "‹--append› adds to a folder of splits only on a local disk");
    if (is_url(output_) && !is_dataset_at(output_)) return publish_build(job_with(job_.inputs));
    const fs::path place = local_place_of(output_);
    if (!is_url(output_)) check_inputs_outside(job_, place);
    check_output(output_);
    // Without the lock, so that a dataset that has all inputs can be on a read-only disk.
    if (!Staging::exists_for(place) && !find_new_inputs()) return result(true);
    OutputStaging staging(output_, poll_);
    if (!find_new_inputs()) return result(true);

    // Work that was begun for another state of the dataset is of no use.
    const fs::path work = staging.scratch() / ("append-" + hash_of(old_));
    if (!fs::exists(work)) staging.clear();
    const Manifests built = build_new(staging, work / "new");
    if (is_repeated(built)) {
      staging.keep(false);
      return result(true);
    }
    is_url(output_) ? upload(staging, work / "new", built.at(""))
                    : publish(staging, place, work / "new", built);
    Published published = result(false);
    for (const auto& [split, manifest] : built) {
      if (old_.contains(split)) published.appended.emplace(location_of_split(output_, split), manifest);
    }
    return published;
  }

 private:
  BuildJob job_with(InputList inputs) const {
    BuildJob job{std::move(inputs), job_.encoder, job_.tokenizer, options_, job_.open_table};
    job.chunk_bytes = job_.chunk_bytes;
    job.checkpoint_interval = job_.checkpoint_interval;
    return job;
  }

  /// False if there are none.
  bool find_new_inputs() {
    const std::string before = old_.empty() ? "" : hash_of(old_);
    old_ = manifests_at(output_);
    if (hash_of(old_) == before) return !lacking_.inputs.empty();
    lacking_ = job_.inputs;
    if (old_.empty()) return true;
    const Manifest wanted = start_manifest(job_);
    for (const auto& [split, manifest] : old_) {
      const std::string location = location_of_split(output_, split);
      check_same_build(location, manifest, wanted);
      // The new manifest must not come to vouch for damaged files.
      if (is_url(location) ? first_missing(manifest, sizes_below(location)).has_value()
                           : !is_fit_for_reuse(Dataset::open(location), poll_))
        throw DatasetError(printable(shown_location(location)) + " is damaged",
                           "`tokenmill verify` says where.");
      check_media_unedited(location, manifest, poll_);
    }
    if (old_.contains("") != splits_[0].empty() || (job_.draws_validation() && !old_.contains(splits_[1]))) {
      throw DatasetError(printable(shown_location(output_)) +
                             (old_.contains("") ? " is a single dataset, but the new rows would be in splits"
                                                : " is a folder of splits"),
                         old_.contains("")
                             ? "Give the inputs of one split, or the folder that holds all splits."
                             : "Name the split to append to, as in DIR/train.");
    }
    lacking_.inputs.clear();
    for (const std::string& split : has_input_splits(job_) ? splits_ : std::vector{splits_[0]}) {
      std::vector<Input> inputs;
      std::ranges::copy_if(job_.inputs.inputs, std::back_inserter(inputs),
                           [&](const Input& input) { return input.split.empty() || input.split == split; });
      if (old_.contains(split))
        inputs = new_inputs(location_of_split(output_, split), old_.at(split), inputs, poll_);
      lacking_.inputs.insert(lacking_.inputs.end(), inputs.begin(), inputs.end());
    }
    // They were listed and counted when the folder was first read.
    lacking_.ignored_files.clear();
    return !lacking_.inputs.empty();
  }

  Manifests build_new(Staging& staging, const fs::path& folder) try {
    Manifests built;
    const BuildJob all = job_with(lacking_);
    for (const std::string& split : has_input_splits(all) ? all.splits() : std::vector<std::string>{""}) {
      options_.output = location_of_split(folder, split);
      BuildJob job = split.empty() ? all : job_of_split(all, split, options_);
      for (const auto& [name, manifest] : old_) {
        if (split.empty() || name == split) job.rows_before = job.rows_before.value_or(0) + manifest.rows();
      }
      if (is_url(output_)) job.destination = destination();
      resumed_bytes_ += build_folder(job).resumed_bytes;
      for (const auto& [side, manifest] : manifests_at(options_.output))
        built.emplace(split + side, manifest);
    }
    staging.keep(true);
    return built;
  } catch (...) {
    staging.keep(staging.holds_work());
    throw;
  }

  bool is_repeated(const Manifests& built) const {
    return !lacking_.inputs[0].can_be_read_twice() && std::ranges::all_of(built, [&](const auto& each) {
      return old_.contains(each.first) && has_same_rows(old_.at(each.first), each.second.parts.at(0),
                                                        job_.encoder.schema().numbered_column);
    });
  }

  void check_unchanged() const {
    if (hash_of(manifests_at(output_)) == hash_of(old_)) return;
    throw DatasetError(printable(shown_location(output_)) + " was changed by another process meanwhile",
                       "Run the command again.");
  }

  /// The new folder has second names for the old files, so that all splits grow in one step.
  void publish(Staging& staging, const fs::path& place, const fs::path& from, const Manifests& built) const {
    fs::remove_all(staging.folder());
    fs::create_directory(staging.folder());
    if (!old_.empty()) link_dataset(place, staging.folder());
    std::vector<std::string> splits = splits_in(place);
    for (const std::string& split : splits_) {
      if (!built.contains(split)) continue;
      const fs::path folder = location_of_split(staging.folder(), split);
      const fs::path source = location_of_split(from, split);
      if (!old_.contains(split)) {
        fs::create_directory(folder);
        link_dataset(source, folder);
        splits.push_back(split);
        continue;
      }
      const Manifest grown = with_part(old_.at(split), built.at(split));
      const Part& part = grown.parts.back();
      if (!fs::create_directory(folder / part.folder))
        throw DatasetError(printable(location_in(location_of_split(output_, split), part.folder)) +
                           " is in the way");
      for (const auto& [name, checksum] : part.files)
        link_or_copy(source / name, folder / part.folder / name);
      File::open(folder / part.folder).sync();
      replace_file(folder / kManifestFile, grown.dump());
    }
    if (!splits_[0].empty()) write_manifest_of_splits(staging.folder(), job_.options.kind, splits);
    staging.publish_as(place, [this] { check_unchanged(); });
  }

  Destination destination() const { return {output_, next_part_of(old_.at(""))}; }

  void upload(Staging& staging, const fs::path& from, const Manifest& built) const {
    upload_additions(from, built.parts.at(0).files, destination(), with_part(old_.at(""), built), [this] {
      poll_();
      check_unchanged();
    });
    staging.keep(false);
  }

  Published result(bool reused) const {
    Published published = describe_output(output_, output_, job_.splits());
    published.reused = reused;
    published.resumed_bytes = resumed_bytes_;
    return published;
  }

  const BuildJob& job_;
  const std::string output_;
  std::vector<std::string> splits_;
  /// For the build of the new inputs.
  BuildOptions options_ = job_.options;
  Manifests old_;
  InputList lacking_;
  std::uint64_t resumed_bytes_ = 0;
  const std::function<void()> poll_ = [progress = job_.options.progress] {
    if (progress) progress({});
  };
};

}  // namespace

Published append_build(const BuildJob& job) {
  check_job(job);
  return Appender(job).run();
}

}  // namespace tokenmill
