#include "transform/publish_operation.h"

#include <algorithm>
#include <filesystem>
#include <vector>

#include "base/printable.h"
#include "store/remote/locations.h"
#include "store/remote/mirror.h"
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

}  // namespace

void check_operation_output(const OperationPlan& plan, const std::string& output) {
  check_output(output);
  if (plan.order == RowOrder::concatenated) return;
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
  const auto is_finished = [&] {
    return validation ? has_splits_of(rewrite, output, splits, *validation) : rewrite.has_made(output);
  };
  const auto reuse = [&] { return Published{describe_output(output, output, splits).datasets, true}; };
  // Without the lock, so that a finished dataset can be reused on a read-only disk.
  if (!Staging::exists_for(place) && is_finished()) return reuse();
  // Fetching takes the lock that is about to be held.
  for (const Member& input : rewrite.plan().inputs) {
    if (is_url(input.location) && mirror_of(input.location) == place) fetch_dataset(input.location);
  }
  {
    Staging staging(place, poll);
    staging.keep(!fs::is_empty(staging.folder()) || fs::exists(unsplit_folder(staging)));
    if (is_finished()) {
      staging.keep(false);
      return reuse();
    }
    if (!validation || !rewrite.has_made(unsplit_folder(staging))) {
      if (fs::exists(unsplit_folder(staging))) staging.clear();
      rewrite.fill(staging);
    }
    if (validation) split_off_validation(staging, *validation, rewrite.options());
    staging.publish_as(place);
  }
  Published published = describe_output(output, place, splits);
  if (is_url(output)) upload_dataset(place, output, poll);
  // Splits are fetched one by one, so a copy of their folder would never be used.
  if (is_url(output) && validation) remove_dataset(place);
  return published;
}

}  // namespace tokenmill
