#include "sampling/loader/sequences.h"

namespace tokenmill {
namespace {

LoaderSettings settings_for_one_sequence(const std::vector<WeightedDataset>& mix, LoaderOptions options) {
  // A shuffling trainer jumps between chunks, so plans are worth keeping: about 50 MB of them.
  constexpr std::uint64_t kMaxPlannedSpans = std::uint64_t{2} << 20;
  options.batch_size = 1;
  options.max_tokens.reset();
  options.group_by_length = false;
  options.rank = 0;
  options.world_size = 1;
  LoaderSettings settings = resolve_settings(options, mix);
  // A sequence is not a batch: those who collate sequences see to it that a batch trains.
  settings.training = false;
  settings.max_planned_spans = kMaxPlannedSpans / mix.size();
  return settings;
}

std::uint64_t count_sequences(Batcher& batcher) {
  batcher.check_lengths();
  return StepSchedule(1, false).steps_in(0, 1, batcher.sampler());
}

}  // namespace

Sequences::Sequences(const std::vector<WeightedDataset>& mix, LoaderOptions options)
    : batcher_(mix, settings_for_one_sequence(mix, std::move(options))), size_(count_sequences(batcher_)) {}

std::shared_ptr<FetchedSteps> Sequences::fetch(std::span<const std::uint64_t> numbers, bool are_in_order,
                                               const FetchedSteps* earlier) const {
  const auto step_at = [&](std::uint64_t i) {
    const std::uint64_t index = numbers[i] % size_;
    return FetchedSteps::Step{{index, numbers[i] / size_, index, 1}, 1};
  };
  return std::make_shared<FetchedSteps>(batcher_, numbers.size(), step_at,
                                        FetchedSteps::Options{true, are_in_order, earlier});
}

EpochReport Sequences::report(std::uint64_t epoch) const {
  StepSchedule schedule(1, false);
  schedule.set_epoch(epoch, batcher_.sampler());
  return batcher_.report(schedule);
}

std::vector<std::string> Sequences::token_columns() const {
  std::vector<std::string> names;
  for (const ServedColumn& served : batcher_.sources().columns()) {
    if (served.follows_ids) names.push_back(served.column.name);
  }
  return names;
}

std::vector<std::string> Sequences::text_columns() const {
  std::vector<std::string> names;
  for (const ServedColumn& served : batcher_.sources().columns()) {
    const ColumnLayout layout = served.column.layout;
    if (layout == ColumnLayout::text || layout == ColumnLayout::json) names.push_back(served.column.name);
  }
  return names;
}

}  // namespace tokenmill
