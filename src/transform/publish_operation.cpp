#include "transform/publish_operation.h"

#include <algorithm>
#include <filesystem>
#include <vector>

#include "base/printable.h"
#include "base/require.h"
#include "base/text.h"
#include "store/remote/locations.h"
#include "tokenmill/error.h"

namespace tokenmill {
namespace {

namespace fs = std::filesystem;

bool lies_in(const fs::path& inner, const fs::path& folder) {
  return (inner / "").native().starts_with((folder / "").native());
}

bool has_splits_of(const Rewrite& rewrite, const std::string& output, const std::vector<std::string>& splits,
                   ValidationShare validation) {
  return is_dataset_at(output) && std::ranges::all_of(splits, [&](const std::string& split) {
           const std::string location = location_in(output, split);
           return rewrite.has_made(location, 1) &&
                  manifest_at(location).value().history.back()["options"]["validation"] ==
                      validation.to_json();
         });
}

/// An empty dataset would pass for a result, and fail only in training.
void check_rows_are_left(Staging& staging, const std::vector<std::string>& splits) {
  std::string reasons;
  for (const std::string& split : splits) {
    const Manifest manifest = manifest_at(staging.folder() / split).value();
    if (manifest.rows() != 0) return;
    for (const auto& [reason, rows] : manifest.history.back()["dropped"].as_object())
      reasons += (reasons.empty() ? "" : ", ") + with_commas(rows.as_count()) + " " + printable(reason);
  }
  if (reasons.empty()) return;
  staging.keep(false);
  throw DatasetError("no row would be left: " + reasons, "Nothing was written.");
}

Published finish(OutputStaging& staging, const std::string& output, const std::vector<std::string>& splits) {
  Published published = describe_output(output, staging.folder(), splits);
  staging.publish();
  return published;
}

}  // namespace

void check_operation_output(const OperationPlan& plan, const std::string& output) {
  check_output(output);
  const auto is_whole = [](const Member& input) { return input.view() == nullptr; };
  if (plan.order == RowOrder::concatenated && std::ranges::all_of(plan.inputs, is_whole)) return;
  const fs::path place = local_place_of(output);
  const auto check_outside = [&](const std::string& input) {
    const bool are_remote = is_url(input) && is_url(output);
    if (are_remote ? !lies_in(shown_location(input), shown_location(output))
                   : !lies_in(local_place_of(input), place))
      return;
    throw DatasetError("the output would replace the input " + printable(shown_location(input)),
                       "Choose another output.");
  };
  for (const Member& input : plan.inputs) {
    if (!input.opened || input.opened->dataset() != nullptr) check_outside(input.location);
  }
  for (const auto& side : plan.side_inputs) {
    if (side->dataset() != nullptr) check_outside(side->name());
  }
}

Published publish_operation(const Rewrite& rewrite, const std::string& output,
                            std::optional<ValidationShare> validation) {
  check_operation_output(rewrite.plan(), output);
  const fs::path place = local_place_of(output);
  const std::function<void()> poll = [&] { rewrite.options().poll(); };
  std::vector<std::string> splits;
  if (validation) splits = {std::string(kTrainSplit), std::string(kValidationSplit)};
  const auto is_finished = [&](const std::string& location) {
    return validation ? has_splits_of(rewrite, location, splits, *validation) : rewrite.has_made(location);
  };
  const auto reuse = [&] { return Published{describe_output(output, output, splits).datasets, true}; };
  // Without the lock, so that a finished dataset can be reused on a read-only disk.
  if (!Staging::exists_for(place) && is_finished(output)) return reuse();
  OutputStaging staging(output, poll, validation ? kUnsplitUpload : "");
  staging.keep(!fs::is_empty(staging.folder()) || fs::exists(unsplit_folder(staging)));
  if (is_finished(output)) {
    staging.keep(false);
    return reuse();
  }
  if (validation && is_finished(staging.folder())) return finish(staging, output, splits);
  if (!validation || !rewrite.has_made(unsplit_folder(staging))) {
    if (fs::exists(unsplit_folder(staging))) staging.clear();
    rewrite.fill(staging);
    if (!rewrite.plan().shard) check_rows_are_left(staging, {""});
  }
  if (validation) split_off_validation(staging, *validation, rewrite.options());
  return finish(staging, output, splits);
}

Published publish_splits(std::span<const std::string> splits, std::span<const Rewrite> rewrites,
                         const std::string& output, std::optional<ValidationShare> validation) {
  if (splits[0].empty()) return publish_operation(rewrites[0], output, validation);
  require(!validation, "the input has splits already; name one of them to split it again");
  const std::vector<std::string> names(splits.begin(), splits.end());
  for (const Rewrite& rewrite : rewrites) check_operation_output(rewrite.plan(), output);
  const fs::path place = local_place_of(output);
  const std::function<void()> poll = [&] { rewrites[0].options().poll(); };
  const auto is_finished = [&](const std::string& location) {
    return splits_in(location) == names &&
           std::ranges::equal(rewrites, names, [&](const auto& rewrite, const auto& name) {
             return rewrite.has_made(location_in(location, name));
           });
  };
  const auto reuse = [&] { return Published{describe_output(output, output, names).datasets, true}; };
  if (!Staging::exists_for(place) && is_finished(output)) return reuse();
  OutputStaging staging(output, poll);
  if (is_finished(output)) return reuse();
  if (is_finished(staging.folder())) return finish(staging, output, names);
  const fs::path work = staging.scratch() / "splits";
  if (!fs::exists(work)) staging.clear();
  try {
    for (std::size_t i = 0; i < names.size(); ++i) {
      if (rewrites[i].has_made(work / names[i])) continue;
      Staging own(work / names[i], poll);
      if (const auto& destination = staging.destination()) own.send_to(destination->inner(names[i]));
      rewrites[i].fill(own);
      own.publish_as(work / names[i]);
    }
  } catch (...) {
    staging.keep(fs::exists(work) && !fs::is_empty(work));
    throw;
  }
  staging.keep(true);
  fs::remove_all(staging.folder());
  fs::create_directory(staging.folder());
  for (const std::string& name : names) rename_path(work / name, staging.folder() / name);
  check_rows_are_left(staging, names);
  write_manifest_of_splits(staging.folder(), rewrites[0].plan().inputs[0].manifest.kind, names);
  return finish(staging, output, names);
}

}  // namespace tokenmill
