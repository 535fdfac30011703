#pragma once
// A loader's position as JSON, as docs/format.md describes it.

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"
#include "sampling/loader/batcher.h"
#include "sampling/loader/step_schedule.h"

namespace tokenmill {

/// `identities` has each dataset's. `retired` is as in RestoredState.
std::string save_state(const Batcher& batcher, const StepSchedule& schedule, const Json::Array& identities,
                       const Json::Array& retired);

/// What a loader needs to go on from a state.
struct RestoredState {
  LoaderSettings settings;
  StepSchedule schedule;
  std::vector<DatasetPlace> places;
  /// The places of datasets that have left the mix, in case they come back.
  Json::Array retired;
};

/// A loader as its call describes it.
struct LoaderCall {
  const std::vector<WeightedDataset>& mix;
  const LoaderOptions& options;
  /// For a run that starts afresh.
  const LoaderSettings& settings;
  const Json::Array& identities;
};

/// Keeps the stride and the skipped steps of `schedule`. Throws as Loader::restore() does.
RestoredState restore_state(std::string_view state, bool strict, const LoaderCall& call,
                            const StepSchedule& schedule);

Json::Array identities_of(const Sources& sources);

}  // namespace tokenmill
