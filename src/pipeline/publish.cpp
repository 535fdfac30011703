#include "pipeline/publish.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/printable.h"
#include "pipeline/append.h"
#include "store/metadata.h"
#include "store/outputs.h"
#include "store/remote/locations.h"
#include "store/upload/leftovers.h"
#include "tokenmill/error.h"

namespace tokenmill {
namespace {

Published build_and_upload(const BuildJob& job) {
  const std::string url = job.options.output;
  check_output(url);
  check_not_another_shard(job.options);
  if (!Staging::exists_for(local_place_of(url))) {
    if (std::optional<Published> found = find_published(job)) return *found;
  }
  OutputStaging staging(url, [&] {
    if (job.options.progress) job.options.progress({});
  });
  const auto keep_work = [&] { staging.keep(staging.holds_work()); };
  try {
    if (std::optional<Published> found = find_published(job)) return *found;
    BuildOptions options = job.options;
    options.output = staging.scratch() / "built";
    BuildJob local{job.inputs, job.encoder, job.tokenizer, options, job.open_table};
    local.destination = staging.destination();
    const BuiltFolder built = build_folder(local);
    // Every node of a training run may make the same call.
    if (std::optional<Published> found = find_published(job)) return *found;
    Published published = describe_output(url, options.output, job.splits());
    published.resumed_bytes = built.resumed_bytes;
    staging.publish(options.output);
    return published;
  } catch (const Error&) {
    keep_work();
    // The first of them to finish removes the others' pieces.
    const std::optional<Published> found = find_published(job);
    if (!found) throw;
    staging.keep(false);
    return *found;
  } catch (...) {
    keep_work();
    throw;
  }
}

}  // namespace

Published describe_output(const std::string& output, const std::string& copy,
                          const std::vector<std::string>& splits) {
  const auto read = [](const std::string& location) {
    if (std::optional<Manifest> manifest = manifest_at(location)) return *manifest;
    throw DatasetError(printable(shown_location(location)) + " has been removed meanwhile");
  };
  if (splits.empty()) return {{{output, read(copy)}}};
  Published published;
  for (const std::string& split : splits)
    published.datasets.emplace_back(location_in(output, split), read(location_in(copy, split)));
  return published;
}

void check_not_another_shard(const BuildOptions& options) {
  if (!options.shard || options.force || options.output.empty()) return;
  check_not_another_shard(options.output, *options.shard, "pass ‹--force› to replace it");
}

void check_not_another_shard(const std::string& output, Shard own, std::string_view remedy) {
  const std::string text = manifest_text_at(output).value_or("");
  const Json shard = is_own_manifest(text) ? Json::parse(text)["build"]["shard"] : Json();
  if (shard["count"] != Json(own.count) || shard["index"] == Json(own.index)) return;
  throw DatasetError(fmt::format("{} holds shard {}/{}", printable(shown_location(output)),
                                 printable(shard["index"].dump()), own.count),
                     fmt::format("Give each shard an output of its own, or {}.", remedy));
}

void check_output(const std::string& output) {
  if (!is_url(output)) return check_output_folder(resolve_output(output));
  check_remote_replaceable(output);
  finish_upload(output);
  check_holds_no_datasets(output);
}

std::optional<Published> find_published(const BuildJob& job) {
  const std::string output = job.options.output;
  if (!is_result_of(job, output) || job.options.force) return std::nullopt;
  Published published = describe_output(output, output, job.splits());
  published.reused = true;
  return published;
}

Published publish_build(const BuildJob& job) {
  if (job.options.append) return append_build(job);
  if (is_url(job.options.output.native())) return build_and_upload(job);
  const BuildResult result = run_build(job);
  Published published{
      {{result.dataset.path(), manifest_of(result.dataset)}}, result.reused, result.resumed_bytes};
  if (!job.splits().empty())
    published.datasets = describe_output(job.options.output, job.options.output, job.splits()).datasets;
  return published;
}

}  // namespace tokenmill
