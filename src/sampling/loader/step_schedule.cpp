#include "sampling/loader/step_schedule.h"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>
#include <string>

#include "base/text.h"
#include "sampling/numbers.h"
#include "tokenmill/error.h"

namespace tokenmill {
namespace {

/// Past any epoch's end, and small enough that a few of them add up without overflow.
constexpr std::uint64_t kFar = std::uint64_t{1} << 60;
/// Up to here a step is found by going through the samples; further on, counting on all cores is faster.
constexpr std::uint64_t kNearSamples = 1 << 16;

std::uint64_t checked(std::uint64_t number, const char* name) {
  if (number <= kFar) return number;
  throw std::invalid_argument(std::string(name) + " must be at most 2^60, not " + std::to_string(number));
}

Json to_json(const StepPosition& position) {
  return Json::object({{"step", position.step},
                       {"epoch", position.epoch},
                       {"sample", position.sample},
                       {"stride", position.stride}});
}

StepPosition position_of(const Json& json) {
  const auto read = [&json](const char* name) { return checked(json.at(name).as_count(), name); };
  return {read("step"), read("epoch"), read("sample"), std::max<std::uint64_t>(read("stride"), 1)};
}

}  // namespace

StepPosition StepPosition::after(std::uint64_t steps) const {
  const auto reached = std::min<__uint128_t>(sample + __uint128_t{steps} * stride, kFar);
  return {step + steps, epoch, static_cast<std::uint64_t>(reached), stride};
}

StepSchedule::StepSchedule(std::uint64_t stride, bool drop_last)
    : now_{.stride = stride}, drop_last_(drop_last), branches_{now_} {}

std::uint64_t StepSchedule::steps_for(std::uint64_t samples, std::uint64_t stride) const {
  return drop_last_ ? samples / stride : divide_up(samples, stride);
}

std::uint64_t StepSchedule::samples_at(const StepPosition& position, const Sampler& sampler) const {
  const std::uint64_t samples = sampler.available(position.epoch, position.sample, position.stride);
  return steps_for(samples, position.stride) == 0 ? 0 : samples;
}

std::uint64_t StepSchedule::steps_in(std::uint64_t epoch, std::uint64_t stride,
                                     const Sampler& sampler) const {
  const std::uint64_t samples = sampler.count(epoch);
  if (samples == 0) {
    throw DatasetError(
        "no row is left to serve: each is empty, too long, or has nothing to train within `length`",
        "Raise `length`, or choose another `overflow`.");
  }
  if (steps_for(samples, stride) == 0) {
    throw DatasetError(
        "the data makes " + count_of(samples, "sample") + ", too few for one step of " + with_commas(stride),
        "Lower `batch_size` or `length`, or turn `drop_last` off.");
  }
  return steps_for(samples, stride);
}

void StepSchedule::begin_next_epoch(const Sampler& sampler) {
  steps_in(now_.epoch, now_.stride, sampler);
  const std::uint64_t samples = sampler.count(now_.epoch);
  const std::uint64_t skipped = steps_for(samples - std::min(now_.sample, samples), now_.stride);
  now_ = {now_.step + skipped, now_.epoch + 1, 0, now_.stride};
}

StepPosition StepSchedule::locate(std::uint64_t step, const Sampler& sampler) const {
  if (checked(step, "a step") < start_.step) refuse_past("step", step);
  StepPosition from = *(std::ranges::upper_bound(branches_, step, {}, &StepPosition::step) - 1);
  if (step >= now_.step) from = now_;
  while (true) {
    const StepPosition guess = from.after(step - from.step);
    if (guess.sample - from.sample <= kNearSamples && samples_at(guess, sampler) != 0) return guess;
    const std::uint64_t samples = sampler.count(from.epoch);
    const std::uint64_t left = steps_for(samples - std::min(from.sample, samples), from.stride);
    if (step < from.step + left) return guess;
    const std::uint64_t each = steps_in(from.epoch, from.stride, sampler);
    const std::uint64_t whole = sampler.counts_differ() ? 0 : (step - from.step - left) / each;
    from = {from.step + left + whole * each, from.epoch + 1 + whole, 0, from.stride};
  }
}

void StepSchedule::refuse_past(const char* unit, std::uint64_t number) const {
  throw std::invalid_argument(
      fmt::format("{} {} lies before this mix took over, at step {} in epoch {}\n  "
                  "A loader of the earlier mix can go there.",
                  unit, number, start_.step, start_.epoch));
}

void StepSchedule::restart() {
  now_.sample = 0;
  start_ = now_;
  branches_ = {now_};
}

void StepSchedule::branch(StepPosition position) {
  std::erase_if(branches_, [&position](const StepPosition& other) { return other.step >= position.step; });
  branches_.push_back(now_ = position);
}

void StepSchedule::seek(std::uint64_t step, const Sampler& sampler) {
  StepPosition position = locate(step, sampler);
  position.stride = now_.stride;
  if (step < branches_.back().step) {
    branch(position);
  } else {
    now_ = position;
  }
}

void StepSchedule::set_epoch(std::uint64_t epoch, const Sampler& sampler) {
  if (checked(epoch, "an epoch") == now_.epoch) return;
  if (epoch < start_.epoch) refuse_past("epoch", epoch);
  if (epoch == now_.epoch + 1 && samples_at(now_, sampler) == 0) return begin_next_epoch(sampler);
  // The step gets the number that an unbroken run would give it, as far as one epoch's count can tell.
  const __uint128_t epochs = epoch - start_.epoch;
  const __uint128_t step = start_.step + (epochs == 0 ? 0 : epochs * steps_in(epoch, now_.stride, sampler));
  if (step > kFar) throw std::invalid_argument("epoch " + std::to_string(epoch) + " lies past step 2^60");
  branch({static_cast<std::uint64_t>(step), epoch, 0, now_.stride});
}

void StepSchedule::skip(std::uint64_t start, std::uint64_t stop) {
  if (start > checked(stop, "a step")) throw std::invalid_argument("a range of steps stops before it starts");
  if (start == stop) return;
  std::erase_if(skipped_, [&](const auto& range) {
    if (range.first > stop || range.second < start) return false;
    start = std::min(start, range.first);
    stop = std::max(stop, range.second);
    return true;
  });
  skipped_[start] = stop;
}

StepPosition StepSchedule::upcoming(std::uint64_t count) const {
  std::uint64_t step = now_.step + count;
  for (const auto& [start, stop] : skipped_) {
    if (stop > now_.step && start <= step) step += stop - std::max(start, now_.step);
  }
  return now_.after(step - now_.step);
}

Json StepSchedule::save() const {
  Json saved = to_json(now_);
  Json branches = Json::array();
  for (const StepPosition& position : branches_) branches.push_back(to_json(position));
  saved.set("branches", std::move(branches));
  Json skipped = Json::array();
  for (const auto& [start, stop] : skipped_)
    skipped.push_back(Json::object({{"start", start}, {"stop", stop}}));
  saved.set("skipped", std::move(skipped));
  if (start_.step != 0 || start_.epoch != 0) saved.set("start", to_json(start_));
  return saved;
}

StepSchedule StepSchedule::restored(const Json& saved, bool drop_last) const {
  StepSchedule schedule(now_.stride, drop_last);
  schedule.skipped_ = skipped_;
  for (const Json& range : saved.at("skipped").as_array()) {
    schedule.skip(range.at("start").as_count(), range.at("stop").as_count());
  }
  for (const Json& position : saved.at("branches").as_array()) schedule.branch(position_of(position));
  StepPosition position = schedule.now_ = position_of(saved);
  if (saved.contains("start")) schedule.start_ = position_of(saved["start"]);
  if (saved.contains("start") && schedule.branches_.size() > 1 && schedule.start_.step != 0)
    schedule.branches_.erase(schedule.branches_.begin());
  if (schedule.branches_[0].step > schedule.start_.step || position.step < schedule.start_.step ||
      position.epoch < schedule.start_.epoch)
    throw JsonError("it lies before its own start");
  if (std::exchange(position.stride, now_.stride) != now_.stride) schedule.branch(position);
  return schedule;
}

}  // namespace tokenmill
