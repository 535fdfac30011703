#include <algorithm>
#include <mutex>
#include <optional>

#include "base/printable.h"
#include "sampling/loader/sampler.h"
#include "sampling/loader/turns.h"
#include "tokenmill/error.h"

namespace tokenmill {
namespace {

/// Each dataset makes its own samples, pass after pass, and the mix takes them in turns. So one number says
/// where a dataset stands, whatever it is mixed with.
class MixSampler final : public Sampler {
 public:
  MixSampler(const Sources& sources, std::vector<std::unique_ptr<DataSampler>> samplers,
             const LoaderSettings& settings)
      : sources_(sources),
        settings_(settings),
        samplers_(std::move(samplers)),
        resumed_epoch_(settings.first_epoch.value_or(0)),
        resumed_places_(samplers_.size()) {}

  std::uint64_t count(std::uint64_t /*epoch*/) const override { return schedule()->samples; }

  void get(std::uint64_t epoch, std::uint64_t first, std::uint64_t count, Samples& out) const override {
    const auto plan = schedule();
    for (std::uint64_t sample = first; sample < first + count; ++sample) {
      const auto [sampler, place] = draw(*plan, epoch, sample);
      sampler->get(place.pass, place.sample, 1, out);
    }
  }

  Lane lane_of(std::uint64_t epoch, std::uint64_t sample) const override {
    const auto [sampler, place] = draw(*schedule(), epoch, sample);
    return sampler->lane_of(place.pass, place.sample);
  }

  void add_blocks(std::uint64_t epoch, std::uint64_t sample, std::vector<Block>& out) const override {
    const auto [sampler, place] = draw(*schedule(), epoch, sample);
    sampler->add_blocks(place.pass, place.sample, out);
  }

  void report_losses(std::uint64_t epoch, std::span<DatasetReport> reports) const override {
    const auto plan = schedule();
    for (std::size_t source = 0; source < samplers_.size(); ++source) {
      const DataSampler& sampler = *samplers_[source];
      const std::uint64_t each = samples_of(source);
      const std::uint64_t first = plan->turns.taken_by(source, draws_before(*plan, epoch, 0));
      const std::uint64_t draws =
          plan->turns.taken_by(source, draws_before(*plan, epoch, plan->samples)) - first;
      const auto [pass, sample, bookmark] = locate(*plan, source, first);
      const std::uint64_t head = sample == 0 ? 0 : std::min(draws, each - sample);
      const std::uint64_t passes = (draws - head) / each;
      const std::uint64_t tail = (draws - head) % each;
      if (passes != 0) {
        sampler.add_losses(pass, 0, each, reports);
        add_loss_counts(DatasetReport(reports[source]), reports[source], passes - 1);
      }
      if (head != 0) sampler.add_losses(pass, sample, sample + head, reports);
      if (tail != 0) sampler.add_losses(pass + (head != 0 ? 1 : 0) + passes, 0, tail, reports);
      reports[source].repeats = static_cast<double>(draws) / static_cast<double>(each);
    }
  }

  std::vector<DatasetPlace> places_at(std::uint64_t epoch, std::uint64_t sample) const override {
    if (epoch == resumed_epoch_ && sample == resumed_sample_) return resumed_places_;
    const auto plan = schedule();
    std::vector<DatasetPlace> places;
    for (std::size_t source = 0; source < samplers_.size(); ++source) {
      const DatasetPlace place =
          locate(*plan, source, plan->turns.taken_by(source, draws_before(*plan, epoch, sample)));
      places.push_back(samplers_[source]->places_at(place.pass, place.sample)[0]);
    }
    return places;
  }

  void resume(std::uint64_t epoch, std::uint64_t sample, std::span<const DatasetPlace> places) override {
    resumed_epoch_ = epoch;
    resumed_sample_ = sample;
    resumed_places_.assign(places.begin(), places.end());
    for (std::size_t source = 0; source < samplers_.size(); ++source)
      samplers_[source]->resume(places[source].pass, places[source].sample, places.subspan(source, 1));
  }

 private:
  struct Schedule {
    Turns turns;
    /// In an epoch: as many as the datasets have together.
    std::uint64_t samples;
  };

  /// Made on first use, since it may read the rows' lengths.
  std::shared_ptr<const Schedule> schedule() const {
    std::unique_lock lock(mutex_);
    if (schedule_) return schedule_;
    lock.unlock();
    std::uint64_t samples = 0;
    std::vector<double> in_sample;
    for (std::size_t source = 0; source < samplers_.size(); ++source) {
      const DataSampler::Yield yield = samplers_[source]->yield();
      const std::uint64_t weighed = settings_.weight_by == WeightBy::tokens ? yield.tokens : yield.rows;
      if (yield.samples == 0 || weighed == 0) refuse_unserved(source);
      samples += yield.samples;
      in_sample.push_back(static_cast<double>(weighed) / static_cast<double>(yield.samples));
    }
    // A dataset whose samples hold less gets more turns. No weight grows, so none overflows.
    const double least = std::ranges::min(in_sample);
    std::vector<double> weights(samplers_.size());
    for (std::size_t source = 0; source < samplers_.size(); ++source)
      weights[source] = sources_.mix()[source].weight * (least / in_sample[source]);
    lock.lock();
    return schedule_ = std::make_shared<const Schedule>(Schedule{Turns(weights), samples});
  }

  std::uint64_t draws_before(const Schedule& plan, std::uint64_t epoch, std::uint64_t sample) const {
    return (epoch - settings_.first_epoch.value_or(0)) * plan.samples + std::min(sample, plan.samples);
  }

  std::pair<const DataSampler*, DatasetPlace> draw(const Schedule& plan, std::uint64_t epoch,
                                                   std::uint64_t sample) const {
    const auto [source, turn] = plan.turns.at(draws_before(plan, epoch, sample));
    return {samplers_[source].get(), locate(plan, source, turn)};
  }

  std::uint64_t samples_of(std::size_t source) const {
    const std::uint64_t samples = samplers_[source]->count(0);
    if (samples == 0) refuse_unserved(source);
    return samples;
  }

  /// Counts from the place that was resumed, so that a dataset's size is needed only at the end of a pass.
  DatasetPlace locate(const Schedule& plan, std::size_t source, std::uint64_t turn) const {
    const DataSampler& sampler = *samplers_[source];
    const DatasetPlace& resumed = resumed_places_[source];
    const __int128_t ahead =
        __int128_t{turn} - plan.turns.taken_by(source, draws_before(plan, resumed_epoch_, resumed_sample_));
    const __int128_t sample = resumed.sample + ahead;
    if (sample >= 0 && sample <= INT64_MAX && sampler.available(resumed.pass, sample, 1) != 0)
      return {resumed.pass, static_cast<std::uint64_t>(sample)};
    const std::uint64_t each = samples_of(source);
    // A position after an incomplete last step lies past the end of its pass.
    const __int128_t total =
        std::max<__int128_t>(0, __int128_t{resumed.pass} * each + std::min(resumed.sample, each) + ahead);
    return {static_cast<std::uint64_t>(total / each), static_cast<std::uint64_t>(total % each)};
  }

  [[noreturn]] void refuse_unserved(std::size_t source) const {
    throw DatasetError("no row is left to serve of " +
                           printable(sources_.mix()[source].dataset.path().string()) +
                           ": each is empty, too long, or has nothing to train within `length`",
                       "Raise `length`, choose another `overflow` for it, or take it out of the mix.");
  }

  const Sources& sources_;
  const LoaderSettings& settings_;
  std::vector<std::unique_ptr<DataSampler>> samplers_;
  std::uint64_t resumed_epoch_;
  std::uint64_t resumed_sample_ = 0;
  std::vector<DatasetPlace> resumed_places_;
  mutable std::mutex mutex_;
  mutable std::shared_ptr<const Schedule> schedule_;
};

}  // namespace

std::unique_ptr<Sampler> make_mix_sampler(const Sources& sources,
                                          std::vector<std::unique_ptr<DataSampler>> samplers,
                                          const LoaderSettings& settings) {
  return std::make_unique<MixSampler>(sources, std::move(samplers), settings);
}

}  // namespace tokenmill
