#include "sampling/loader/fetch_ahead.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "tokenmill/error.h"

namespace tokenmill {
namespace {

/// Some seconds of the fastest trainer's data, which outlasts a slow request and its repeat.
constexpr std::uint64_t kMaxBytesAhead = std::uint64_t{64} << 20;
/// Steps ahead for each that has been made, so that a look at the first batches fetches little.
constexpr std::uint64_t kGrowth = 4;

}  // namespace

FetchAhead::FetchAhead(std::shared_ptr<const Batcher> batcher, StepSchedule start)
    : batcher_(std::move(batcher)), start_(std::move(start)) {}

FetchedSteps::Step FetchAhead::step_at(std::uint64_t number) const {
  const StepPosition position = start_.upcoming(number);
  return {position, start_.samples_at(position, batcher_->sampler())};
}

std::optional<FetchAhead::Planned> FetchAhead::take(std::uint64_t number) {
  const std::lock_guard lock(mutex_);
  auto node = planned_.extract(number);
  return node ? std::optional(std::move(node.mapped())) : std::nullopt;
}

void FetchAhead::plan_from(std::uint64_t number) {
  const std::uint64_t room = std::min(kMaxBytesAhead, read_memory() / 16);
  const std::uint64_t ahead = bytes_per_step_ == 0 ? 0 : std::min(kGrowth * number, room / bytes_per_step_);
  // Many steps at a time, so that their ranges can share requests.
  if (is_all_planned_ || next_unplanned_ > number + ahead / 2) return;
  const std::uint64_t first = next_unplanned_;
  std::uint64_t count = number + ahead + 1 - first;
  std::shared_ptr<FetchedSteps> steps;
  try {
    steps = std::make_shared<FetchedSteps>(
        *batcher_, count, [&](std::uint64_t i) { return step_at(first + i); },
        FetchedSteps::Options{.earlier = latest_.get()});
    count = steps->steps().size();
    is_all_planned_ = steps->steps().back().samples == 0;
    // A mix may have steps without a remote row.
    bytes_per_step_ = std::max({steps->bytes() / count, bytes_per_step_ / 2, 4 * kExtentBlockBytes});
    latest_ = steps;
  } catch (const DatasetError&) {
    steps = nullptr;
  }
  next_unplanned_ += count;
  const std::lock_guard lock(mutex_);
  for (std::size_t i = 0; i < count; ++i) planned_.emplace(first + i, Planned{steps, i});
}

std::optional<Batch> FetchAhead::make(std::uint64_t number) {
  const std::function<void()>& poll = batcher_->settings().poll;
  const WaitPoll polling(poll);
  std::unique_lock planning(planning_, std::defer_lock);
  std::optional<Planned> planned;
  while (!planning.try_lock() && !(planned = take(number))) {
    // Not try_lock_for(), whose clock the thread sanitizer does not know.
    if (planning.try_lock_until(std::chrono::system_clock::now() + std::chrono::milliseconds(20))) break;
    poll();
  }
  if (planning) {
    plan_from(number);
    planning.unlock();
  }
  if (!planned) planned = take(number);
  if (!planned) return std::nullopt;

  if (!planned->steps) {
    const FetchedSteps::Step step = step_at(number);
    return step.samples == 0 ? std::nullopt : std::optional(batcher_->batch_at(step.position, step.samples));
  }
  FetchedSteps::Step& step = planned->steps->steps()[planned->index];
  if (step.samples == 0) return std::nullopt;
  return batcher_->batch_of(step.position, step.samples, std::move(step.drawn));
}

}  // namespace tokenmill
