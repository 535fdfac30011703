#include <algorithm>
#include <deque>
#include <map>
#include <mutex>

#include "base/threads.h"
#include "sampling/loader/chunks.h"

namespace tokenmill {
namespace {

constexpr std::size_t kPlansKept = 4;
constexpr std::size_t kEpochsKept = 4;

/// Numbers the samples across an epoch's chunks. It learns where each chunk starts as it goes.
class RowSampler final : public Sampler {
 public:
  RowSampler(const Sources& sources, const LoaderOptions& options)
      : chunks_(sources, options), poll_(options.poll), is_mix_(sources.mix().size() > 1) {}

  bool counts_differ() const override { return is_mix_ && !chunks_.is_one_to_one(); }

  std::uint64_t count(std::uint64_t epoch) const override {
    if (const auto known = known_count(epoch)) return *known;
    scan(epoch);
    return *known_count(epoch);
  }

  std::uint64_t available(std::uint64_t epoch, std::uint64_t first, std::uint64_t wanted) const override {
    std::optional<std::uint64_t> total = known_count(epoch);
    if (!total) {
      const std::lock_guard lock(mutex_);
      const Place place = find(epoch, first + wanted - 1);
      if (place.chunk) return wanted;
      total = place.first_sample;
    }
    return std::min(wanted, *total - std::min(first, *total));
  }

  Samples get(std::uint64_t epoch, std::uint64_t first, std::uint64_t count) const override {
    Samples samples;
    const std::lock_guard lock(mutex_);
    while (samples.size() < count) {
      const Place place = find(epoch, first + samples.size());
      if (!place.chunk) break;
      const Samples& planned = place.chunk->samples;
      samples.lossy |= place.chunk->losses.cut_tokens + place.chunk->losses.dropped_tokens != 0;
      for (std::size_t i = first + samples.size() - place.first_sample;
           i < planned.size() && samples.size() < count; ++i) {
        samples.add(planned[i]);
      }
    }
    return samples;
  }

  EpochReport losses(std::uint64_t epoch) const override {
    EpochReport report = scan(epoch);
    report.repeats = chunks_.order().repeats(epoch);
    return report;
  }

  Bookmark bookmark(std::uint64_t epoch, std::uint64_t sample) const override {
    const std::lock_guard lock(mutex_);
    if (sample != 0) find(epoch, sample - 1);
    return nearest(epoch, sample);
  }

  void remember(std::uint64_t epoch, const Bookmark& bookmark) const override {
    const std::lock_guard lock(mutex_);
    starts_of(epoch)[bookmark.first_sample] = bookmark.chunk;
  }

 private:
  /// Past the last sample there is no chunk, and `first_sample` is their count.
  struct Place {
    const Chunks::Chunk* chunk;
    std::uint64_t first_sample;
  };
  struct Plan {
    std::uint64_t epoch;
    std::uint64_t number;
    Chunks::Chunk chunk;
  };

  std::optional<std::uint64_t> known_count(std::uint64_t epoch) const {
    if (chunks_.is_one_to_one()) return chunks_.order().size();
    const std::lock_guard lock(mutex_);
    const auto found = counts_.find(is_mix_ ? epoch : 0);
    return found == counts_.end() ? std::nullopt : std::optional(found->second);
  }

  EpochReport scan(std::uint64_t epoch) const {
    EpochReport total;
    std::mutex total_mutex;
    std::vector<std::uint64_t> sizes(chunks_.count());
    const auto plan = [&](std::size_t number) {
      const auto [samples, losses] = chunks_.plan(epoch, number);
      sizes[number] = samples.size();
      const std::lock_guard lock(total_mutex);
      for (const auto count : {&EpochReport::split_rows, &EpochReport::cut_rows, &EpochReport::cut_tokens,
                               &EpochReport::dropped_rows, &EpochReport::dropped_tokens}) {
        total.*count += losses.*count;
      }
    };
    parallel_for(sizes.size(), default_threads(), plan, poll_);

    const std::lock_guard lock(mutex_);
    auto& starts = starts_of(epoch);
    std::uint64_t samples = 0;
    for (std::size_t number = 0; number < sizes.size(); ++number)
      starts[samples += sizes[number]] = number + 1;
    counts_[is_mix_ ? epoch : 0] = samples;
    return total;
  }

  // The rest needs the lock.

  std::map<std::uint64_t, std::uint64_t>& starts_of(std::uint64_t epoch) const {
    if (starts_.size() == kEpochsKept && !starts_.contains(epoch)) starts_.erase(starts_.begin());
    return starts_.try_emplace(epoch, std::map<std::uint64_t, std::uint64_t>{{0, 0}}).first->second;
  }

  Bookmark nearest(std::uint64_t epoch, std::uint64_t sample) const {
    if (chunks_.is_one_to_one()) return {sample / chunks_.rows_each(), sample - sample % chunks_.rows_each()};
    const auto& [first_sample, chunk] = *std::prev(starts_of(epoch).upper_bound(sample));
    return {chunk, first_sample};
  }

  /// The chunk is valid until the next call.
  Place find(std::uint64_t epoch, std::uint64_t sample) const {
    auto [number, first_sample] = nearest(epoch, sample);
    while (number < chunks_.count()) {
      const Chunks::Chunk& chunk = planned(epoch, number++);
      const std::uint64_t end = first_sample + chunk.samples.size();
      if (!chunks_.is_one_to_one()) starts_of(epoch)[end] = number;
      if (sample < end) return {&chunk, first_sample};
      first_sample = end;
    }
    if (!chunks_.is_one_to_one()) counts_[is_mix_ ? epoch : 0] = first_sample;
    return {nullptr, first_sample};
  }

  const Chunks::Chunk& planned(std::uint64_t epoch, std::uint64_t number) const {
    for (const Plan& plan : plans_) {
      if (plan.epoch == epoch && plan.number == number) return plan.chunk;
    }
    if (plans_.size() == kPlansKept) plans_.pop_front();
    return plans_.emplace_back(Plan{epoch, number, chunks_.plan(epoch, number)}).chunk;
  }

  Chunks chunks_;
  const std::function<void()>& poll_;
  bool is_mix_;

  mutable std::mutex mutex_;
  mutable std::deque<Plan> plans_;
  /// By epoch, and by the number of its first sample: a chunk.
  mutable std::map<std::uint64_t, std::map<std::uint64_t, std::uint64_t>> starts_;
  /// By epoch, or under 0 for all.
  mutable std::map<std::uint64_t, std::uint64_t> counts_;
};

}  // namespace

std::unique_ptr<Sampler> make_row_sampler(const Sources& sources, const LoaderOptions& options) {
  return std::make_unique<RowSampler>(sources, options);
}

}  // namespace tokenmill
