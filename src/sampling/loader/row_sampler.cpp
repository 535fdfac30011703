#include <algorithm>
#include <atomic>
#include <cmath>
#include <mutex>

#include "base/threads.h"
#include "sampling/loader/chunk_index.h"
#include "sampling/loader/lane_plan.h"
#include "sampling/loader/overflow.h"

namespace tokenmill {
namespace {

/// Whether each row is one sample, whatever its length.
bool serves_each_row_once(const Sources& sources, SourceRange range, const LoaderSettings& settings) {
  if (settings.groups_rows()) return false;
  const bool is_seq2seq =
      std::ranges::count(sources.columns(), ColumnRole::decoder_labels, &ServedColumn::role) != 0;
  for (std::uint32_t source = range.first; source < range.first + range.count && settings.length; ++source) {
    // Without an overflow, all rows fit or none is served.
    const Overflow overflow = settings.datasets[source].overflow.value_or(Overflow::crop);
    if (overflow != Overflow::crop &&
        (overflow != Overflow::cut || is_seq2seq || has_targets(sources.mix()[source].dataset)))
      return false;
  }
  return true;
}

/// Padded, packed and budgeted rows.
class RowSampler final : public DataSampler {
 public:
  RowSampler(const Sources& sources, SourceRange range, const LoaderSettings& settings)
      : sources_(sources),
        range_(range),
        settings_(settings),
        chunks_(sources, range, settings),
        index_(chunks_, sources, range, settings),
        is_one_to_one_(serves_each_row_once(sources, range, settings)) {}

  bool counts_differ() const override { return range_.count > 1 && !is_one_to_one_; }

  std::uint64_t count(std::uint64_t epoch) const override {
    if (const auto known = known_count(epoch)) return *known;
    if (range_.count == 1 && !settings_.groups_rows()) return survey().row_spans;
    return index_.all_starts(epoch)->back();
  }

  std::uint64_t available(std::uint64_t epoch, std::uint64_t first, std::uint64_t wanted) const override {
    std::optional<std::uint64_t> total = known_count(epoch);
    if (!total) {
      const Bookmark last = find(epoch, first + wanted - 1);
      if (last.chunk < chunks_.count()) return wanted;
      total = last.first_sample;
    }
    return std::min(wanted, *total - std::min(first, *total));
  }

  void get(std::uint64_t epoch, std::uint64_t first, std::uint64_t count, Samples& out) const override {
    for (std::uint64_t sample = first; sample < first + count;) {
      const auto [planned, start] = plan_with(epoch, sample);
      out.lossy |= planned->lossy;
      for (; sample < std::min(first + count, start + planned->size()); ++sample)
        out.add((*planned)[sample - start]);
    }
  }

  Lane lane_of(std::uint64_t epoch, std::uint64_t sample) const override {
    const auto [planned, start] = plan_with(epoch, sample);
    return {range_.first, planned->lanes.of_sample[sample - start], planned->lanes.count};
  }

  void add_blocks(std::uint64_t epoch, std::uint64_t sample, std::vector<Block>& out) const override {
    const auto [planned, start] = plan_with(epoch, sample);
    add_blocks_of(*planned, sample - start, out);
  }

  Yield yield() const override {
    const Dataset& dataset = sources_.mix()[range_.first].dataset;
    Yield yield{dataset.size(), dataset.size(), dataset.tokens()};
    const std::optional<Overflow> overflow = settings_.datasets[range_.first].overflow;
    const bool is_all_packed = settings_.layout == BatchLayout::packed &&
                               (!overflow || (overflow == Overflow::split && !has_targets(dataset)));
    if (!is_all_packed && !(is_one_to_one_ && settings_.weight_by == WeightBy::rows))
      yield = {survey().row_spans, survey().served_rows, survey().served_tokens};
    if (settings_.groups_rows()) yield.samples = estimate_samples(yield.tokens);
    return yield;
  }

  void report_losses(std::uint64_t epoch, std::span<DatasetReport> reports) const override {
    add_losses(epoch, 0, count(epoch), reports);
    chunks_.order().set_repeats(epoch, reports);
  }

  void add_losses(std::uint64_t epoch, std::uint64_t first, std::uint64_t stop,
                  std::span<DatasetReport> reports) const override {
    const bool is_whole = first == 0 && stop == count(epoch);
    const auto starts = is_whole || is_one_to_one_ ? nullptr : index_.all_starts(epoch);
    const std::uint64_t total = count(epoch);
    std::mutex mutex;
    const auto add_slot = [&](std::size_t slot) {
      const std::uint64_t chunk = chunks_.chunk_in(epoch, slot);
      const std::uint64_t rows = chunks_.rows_in(chunk);
      const std::uint64_t start = starts ? (*starts)[slot] : slot * chunks_.rows_each();
      const std::uint64_t size = starts ? (*starts)[slot + 1] - start : rows;
      // A dropped row is in no sample, so a chunk's rows are spread evenly over its samples.
      const auto rows_before = [&](std::uint64_t sample) {
        if (sample == total) return rows;
        return sample <= start ? 0 : sample >= start + size ? rows : rows * (sample - start) / size;
      };
      const std::uint64_t first_row = is_whole ? 0 : rows_before(first);
      const std::uint64_t stop_row = is_whole ? rows : rows_before(stop);
      if (first_row == stop_row) return;
      std::vector<DatasetReport> losses(range_.count);
      chunks_.add_losses(epoch, chunk, first_row, stop_row, losses);
      const std::lock_guard lock(mutex);
      for (std::size_t i = 0; i < losses.size(); ++i) add_loss_counts(losses[i], reports[range_.first + i]);
    };
    parallel_for(chunks_.count(), default_threads(), add_slot, settings_.poll);
  }

  std::vector<DatasetPlace> places_at(std::uint64_t epoch, std::uint64_t sample) const override {
    return {{epoch, sample, sample == 0 ? Bookmark{} : find(epoch, sample - 1)}};
  }

  void resume(std::uint64_t /*epoch*/, std::uint64_t /*sample*/,
              std::span<const DatasetPlace> places) override {
    index_.remember(places[0].pass, places[0].bookmark);
  }

 private:
  std::optional<std::uint64_t> known_count(std::uint64_t epoch) const {
    return is_one_to_one_ ? chunks_.order().size() : index_.known_count(epoch);
  }

  Bookmark find(std::uint64_t epoch, std::uint64_t sample) const {
    if (!is_one_to_one_) return index_.find(epoch, sample);
    if (sample >= chunks_.order().size()) return {chunks_.count(), chunks_.order().size()};
    return {sample / chunks_.rows_each(), sample - sample % chunks_.rows_each()};
  }

  /// The plan of the chunk that has the sample, and that chunk's first sample.
  std::pair<std::shared_ptr<const Samples>, std::uint64_t> plan_with(std::uint64_t epoch,
                                                                     std::uint64_t sample) const {
    const auto [slot, start] = find(epoch, sample);
    auto planned = slot < chunks_.count() ? index_.plan(epoch, slot) : nullptr;
    if (!planned || sample - start >= planned->size())
      throw std::invalid_argument("the state that was loaded is damaged");
    return {std::move(planned), start};
  }

  RowSurvey survey() const {
    std::unique_lock lock(survey_mutex_);
    if (survey_) return *survey_;
    lock.unlock();
    const RowSurvey survey = survey_rows(sources_, settings_, range_.first);
    if (survey.long_rows == 0 && !settings_.groups_rows()) is_one_to_one_ = true;
    lock.lock();
    return survey_.emplace(survey);
  }

  /// From how full the samples of a few chunks are, so that a mix starts without a pass over its data.
  std::uint64_t estimate_samples(std::uint64_t tokens) const {
    constexpr std::uint64_t kChunksSampled = 4;
    if (chunks_.count() <= kChunksSampled) return count(0);
    double sampled = 0;
    double sampled_tokens = 0;
    for (std::uint64_t i = 0; i < kChunksSampled; ++i) {
      const Samples samples = chunks_.plan(0, (2 * i + 1) * (chunks_.count() - 1) / (2 * kChunksSampled));
      sampled += static_cast<double>(samples.size());
      sampled_tokens += static_cast<double>(samples.tokens());
    }
    if (sampled_tokens == 0) return count(0);
    return static_cast<std::uint64_t>(std::ceil(static_cast<double>(tokens) * sampled / sampled_tokens));
  }

  const Sources& sources_;
  SourceRange range_;
  const LoaderSettings& settings_;
  Chunks chunks_;
  ChunkIndex index_;
  /// It may turn out so once the lengths have been read.
  mutable std::atomic<bool> is_one_to_one_;
  mutable std::mutex survey_mutex_;
  mutable std::optional<RowSurvey> survey_;
};

}  // namespace

std::unique_ptr<DataSampler> make_row_sampler(const Sources& sources, SourceRange range,
                                              const LoaderSettings& settings) {
  return std::make_unique<RowSampler>(sources, range, settings);
}

}  // namespace tokenmill
