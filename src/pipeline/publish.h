#pragma once
// Outputs that are a path or a URL, and builds into them.

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "pipeline/build_job.h"
#include "store/manifest.h"
#include "store/upload/output_staging.h"

namespace tokenmill {

struct Published {
  /// The location and the manifest of the dataset, or of each of its splits.
  std::vector<std::pair<std::string, Manifest>> datasets;
  bool reused = false;
  std::uint64_t resumed_bytes = 0;
  /// By location: what an append has added, as the manifest of a build of its own.
  std::map<std::string, Manifest> appended{};
};

/// The manifests are read from `copy`, which holds the same as the output.
Published describe_output(const std::string& output, const std::string& copy,
                          const std::vector<std::string>& splits);

/// Throws if the output holds anything that must not be replaced. An upload to it that was stopped in its
/// last step is finished.
void check_output(const std::string& output);

/// The tasks of a job array that all name one output would replace each other's work.
void check_not_another_shard(const BuildOptions& options);
void check_not_another_shard(const std::string& output, Shard own, std::string_view remedy);

/// The job's output, if it is up to date.
std::optional<Published> find_published(const BuildJob& job);

Published publish_build(const BuildJob& job);

}  // namespace tokenmill
