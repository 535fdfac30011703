#include "sampling/loader/batcher.h"

#include <algorithm>
#include <tuple>

#include "sampling/loader/collator.h"
#include "sampling/loader/fetched_steps.h"
#include "sampling/loader/overflow.h"

namespace tokenmill {

Batcher::Batcher(std::vector<WeightedDataset> mix, LoaderSettings settings)
    : settings_(std::move(settings)),
      sources_(std::move(mix), settings_),
      sampler_(make_sampler()),
      has_targets_(settings_.labels != Labels::none && !settings_.noise && settings_.length != 1) {
  if (settings_.noise) noiser_.emplace(sources_, settings_);
}

std::unique_ptr<Sampler> Batcher::make_sampler() const {
  const auto make = settings_.layout == BatchLayout::windows ? make_window_sampler : make_row_sampler;
  const auto datasets = static_cast<std::uint32_t>(sources_.mix().size());
  if (draws_rows_together(settings_) || (datasets == 1 && !settings_.first_epoch))
    return make(sources_, {0, datasets}, settings_);
  std::vector<std::unique_ptr<DataSampler>> samplers;
  samplers.reserve(datasets);
  for (std::uint32_t source = 0; source < datasets; ++source)
    samplers.push_back(make(sources_, {source, 1}, settings_));
  return make_mix_sampler(sources_, std::move(samplers), settings_);
}

void Batcher::check_lengths() {
  if (are_lengths_checked_) return;
  refuse_broken_pairs(sources_, settings_);
  refuse_long_rows(sources_, settings_);
  are_lengths_checked_ = true;
}

void Batcher::resume(const StepPosition& position, std::vector<DatasetPlace> places) {
  resumed_at_ = position;
  resumed_places_ = std::move(places);
  sampler_->resume(position.epoch, position.sample, resumed_places_);
}

void Batcher::abandon_sampler() {
  std::ignore = std::exchange(sampler_, make_sampler()).release();
  if (!resumed_places_.empty()) sampler_->resume(resumed_at_.epoch, resumed_at_.sample, resumed_places_);
}

bool Batcher::trains(std::span<const RowSpan> sequence) const {
  const bool reads_on = settings_.layout == BatchLayout::windows && !settings_.isolate_rows;
  return std::ranges::any_of(sequence, [&](const RowSpan& row_span) {
    const bool continues = reads_on && &row_span != sequence.data();
    // A bare pair says nothing of what its rows are for, so even one of a single token is served.
    if (row_span.size == 1 && settings_.layout != BatchLayout::windows &&
        sources_.reader(row_span.source).metadata().is_pair())
      return true;
    return row_span.size > (continues ? 0 : 1) && sources_.trains(row_span, continues);
  });
}

void Batcher::replace_if_untrained(const StepPosition& first, Share& share) const {
  constexpr std::uint64_t kMaxTries = 1024;
  constexpr std::uint64_t kSubstituteDraws = ~std::uint64_t{0} - 4;
  Samples& sequences = share.sequences;
  for (std::size_t i = 0; i < sequences.size(); ++i) {
    if (trains(sequences[i])) return;
  }
  // Samples up to here can be found without counting the whole epoch.
  const std::uint64_t candidates = sampler_->available(first.epoch, 0, first.sample + kMaxTries);
  const Permutation shuffle(candidates,
                            key_of({settings_.seed, kSubstituteDraws, first.epoch, first.sample}));
  for (std::uint64_t attempt = 0; attempt < std::min(candidates, kMaxTries); ++attempt) {
    Samples substitute;
    sampler_->get(first.epoch, shuffle(attempt), 1, substitute);
    if (!trains(substitute.row_spans)) continue;
    sequences.starts.pop_back();
    const std::size_t kept = sequences.starts.back();
    share.replaced.assign(sequences.row_spans.begin() + static_cast<std::ptrdiff_t>(kept),
                          sequences.row_spans.begin() + static_cast<std::ptrdiff_t>(share.first_repeated));
    share.first_repeated = kept;
    sequences.row_spans.resize(kept);
    sequences.add(substitute.row_spans);
    return;
  }
}

Batcher::Share Batcher::draw(const Deal& deal, std::uint64_t rank, bool by_token) const {
  const StepPosition& first = deal.position();
  Share share{};
  share.sequences.by_token = by_token;
  share.samples = deal.samples_of(rank);
  if (share.samples.empty()) {
    share.samples = {first.sample + deal.samples()};
  } else if (settings_.shuffle_blocks) {
    for (const std::uint64_t sample : share.samples) sampler_->get(first.epoch, sample, 1, share.sequences);
  } else {
    sampler_->get(first.epoch, share.samples[0], share.samples.size(), share.sequences);
  }
  share.sequences.by_token = false;
  return share;
}

void Batcher::complete(StepPosition first, std::uint64_t samples, std::uint64_t rank, Share& share) const {
  first.sample = share.samples[0];
  share.first_repeated = share.sequences.row_spans.size();
  if (*settings_.training) {
    // The last step has fewer samples than there are ranks. As with torch's sampler, the epoch's first ones
    // fill up.
    if (share.sequences.size() == 0)
      sampler_->get(first.epoch, (rank - samples) % first.sample, 1, share.sequences);
    if (has_targets_ && share.sequences.size() != 0) replace_if_untrained(first, share);
  }
  share.sequences = sequences_of(std::move(share.sequences), settings_);
}

Batcher::Share Batcher::share_of(const Deal& deal, std::uint64_t rank) const {
  Share share = draw(deal, rank, false);
  complete(deal.position(), deal.samples(), rank, share);
  return share;
}

Batch Batcher::batch_at(StepPosition position, std::uint64_t samples) const {
  if (!sources_.has_remote())
    return batch_of(position, samples,
                    draw({*sampler_, settings_, position, samples}, settings_.rank, false));
  FetchedSteps alone(*this, 1, [&](std::uint64_t) { return FetchedSteps::Step{position, samples}; },
                     {.holds = false, .follows_blocks = false});
  return batch_of(position, samples, std::move(alone.steps()[0].drawn));
}

Batch Batcher::batch_of(const StepPosition& position, std::uint64_t samples, Share share) const {
  complete(position, samples, settings_.rank, share);
  Batch batch = collate(share.sequences, sources_, settings_, memory_);
  batch.step = position.step;
  if (noiser_) noiser_->apply(share.sequences, position.epoch, share.samples, batch, memory_);
  return batch;
}

EpochReport Batcher::report(const StepSchedule& schedule) const {
  EpochReport report;
  std::vector<DatasetReport>& datasets = report.datasets;
  datasets.resize(sources_.mix().size());
  const auto add = [&](std::span<const RowSpan> row_spans, auto tokens, std::uint64_t DatasetReport::* rows) {
    for (const RowSpan& row_span : row_spans) {
      datasets[row_span.source].*tokens += row_span.size;
      if (rows != nullptr && row_span.starts_row && row_span.row != RowSpan::kNoRow)
        ++(datasets[row_span.source].*rows);
    }
  };

  StepPosition position{0, schedule.now().epoch, 0, schedule.now().stride};
  sampler_->report_losses(position.epoch, datasets);
  for (std::uint64_t samples = 0; (samples = schedule.samples_at(position, *sampler_)) != 0;
       position = position.after(1)) {
    const Deal deal(*sampler_, settings_, position, samples);
    for (std::uint64_t rank = 0; rank < settings_.world_size; ++rank) {
      const auto [sequences, first_repeated, replaced, numbers] = share_of(deal, rank);
      add(std::span(sequences.row_spans).first(first_repeated), &DatasetReport::served_tokens,
          &DatasetReport::served_rows);
      add(std::span(sequences.row_spans).subspan(first_repeated), &DatasetReport::repeated_tokens, nullptr);
      add(replaced, &DatasetReport::dropped_tokens, &DatasetReport::dropped_rows);
      const std::uint64_t slots = sequences.size() * width_of(sequences, sources_, settings_);
      report.pad_tokens += slots - std::min(slots, sequences.tokens());
      if (settings_.poll && (position.sample + rank) % 16 == 0) settings_.poll();
    }
  }
  report.steps = position.step;
  Samples rest;
  sampler_->get(position.epoch, position.sample,
                sampler_->available(position.epoch, position.sample, position.stride), rest);
  add(rest.row_spans, &DatasetReport::left_over_tokens, &DatasetReport::rows);

  for (DatasetReport& own : datasets) {
    own.rows += own.served_rows + own.dropped_rows;
    own.tokens = own.served_tokens + own.cut_tokens + own.dropped_tokens + own.left_over_tokens;
    report.tokens += own.tokens;
    report.served_tokens += own.served_tokens;
    report.cut_tokens += own.cut_tokens;
    report.dropped_tokens += own.dropped_tokens;
    report.left_over_tokens += own.left_over_tokens;
    report.repeated_tokens += own.repeated_tokens;
    report.split_rows += own.split_rows;
    report.cut_rows += own.cut_rows;
    report.dropped_rows += own.dropped_rows;
    report.repeats.push_back(own.repeats);
  }
  return report;
}

}  // namespace tokenmill
