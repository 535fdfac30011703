#include "tokenmill/loader.h"

#include <unistd.h>

#include <algorithm>
#include <stdexcept>
#include <tuple>

#include "base/printable.h"
#include "sampling/loader/collator.h"
#include "sampling/loader/noise.h"
#include "sampling/loader/saved_state.h"
#include "sampling/loader/settings.h"
#include "sampling/loader/timeline.h"
#include "sampling/prefetcher.h"

namespace tokenmill {

struct Loader::Parts {
  Parts(std::vector<WeightedDataset> mix, LoaderOptions given)
      : options(with_defaults(std::move(given), mix)),
        sources(std::move(mix), options),
        timeline(options.world_size * (options.max_tokens ? 1 : *options.batch_size), *options.drop_last),
        sampler_(make_sampler()) {
    if (options.noise) noiser.emplace(sources, options);
  }

  ~Parts() { stop_prefetching(); }

  void stop_prefetching() noexcept {
    abandon_if_forked();
    prefetcher.reset();
  }

  const Sampler& sampler() {
    abandon_if_forked();
    if (!sampler_) sampler_ = make_sampler();
    return *sampler_;
  }

  /// Of a step's `samples`, how many the first `ranks` take. Their shares differ by one at most.
  std::uint64_t taken_by(std::uint64_t ranks, std::uint64_t samples) const {
    return samples / options.world_size * ranks + std::min(ranks, samples % options.world_size);
  }

  /// One rank's lines of a step that has `samples`.
  Samples lines_at(const Moment& position, std::uint64_t samples, std::uint64_t rank) const {
    const std::uint64_t before = taken_by(rank, samples);
    const std::uint64_t count = taken_by(rank + 1, samples) - before;
    return lines_of(sampler_->get(position.epoch, position.sample + before, count), options);
  }

  void start_prefetching() {
    const auto make = [this, start = timeline](std::uint64_t number) -> std::optional<Batch> {
      Moment position = start.upcoming(number);
      const std::uint64_t samples = start.samples_at(position, *sampler_);
      if (samples == 0) return std::nullopt;
      const Samples lines = lines_at(position, samples, options.rank);
      Batch batch = collate(lines, sources, options, memory);
      batch.step = position.step;
      position.sample += taken_by(options.rank, samples);
      if (noiser) noiser->apply(lines, position, batch, memory);
      return batch;
    };
    const std::uint64_t tokens =
        options.max_tokens.value_or(*options.batch_size * options.length.value_or(1));
    prefetcher.emplace(make, options.threads, tokens * sizeof(std::int64_t) * (sources.columns().size() + 2));
  }

  Json identity() {
    if (data_.is_null()) data_ = sources.identity();
    return Json::object({{"data", data_}, {"options", order_options(options)}});
  }

  LoaderOptions options;
  Sources sources;
  Timeline timeline;
  BatchMemory memory;
  std::optional<Noiser> noiser;
  std::optional<Prefetcher> prefetcher;

 private:
  std::unique_ptr<Sampler> make_sampler() const {
    return (options.layout == BatchLayout::windows ? make_window_sampler : make_row_sampler)(sources,
                                                                                             options);
  }

  void abandon_if_forked() noexcept {
    // One of the parent's threads may have been in the middle of changing it.
    const pid_t process = getpid();
    if (std::exchange(process_, process) != process && prefetcher) std::ignore = sampler_.release();
  }

  std::unique_ptr<Sampler> sampler_;
  pid_t process_ = getpid();
  Json data_;
};

const Array& Batch::operator[](std::string_view name) const {
  const auto found = std::ranges::find(arrays, name, &Array::name);
  if (found == arrays.end()) throw std::out_of_range("the batch has no array " + quote(name));
  return *found;
}

Loader::Loader(std::vector<WeightedDataset> mix, LoaderOptions options)
    : parts_(std::make_unique<Parts>(std::move(mix), std::move(options))) {}
Loader::Loader(Dataset dataset, LoaderOptions options)
    : Loader(std::vector{WeightedDataset{std::move(dataset)}}, std::move(options)) {}
Loader::Loader(Loader&&) noexcept = default;
Loader& Loader::operator=(Loader&&) noexcept = default;
Loader::~Loader() = default;

std::optional<Batch> Loader::next() {
  const Sampler& sampler = parts_->sampler();
  Timeline& timeline = parts_->timeline;
  if (!parts_->prefetcher) parts_->start_prefetching();
  std::optional<Batch> batch;
  try {
    batch = parts_->prefetcher->next();
  } catch (...) {
    parts_->stop_prefetching();
    throw;
  }
  if (batch) {
    timeline.move_to(timeline.now().after(batch->step + 1 - step()));
  } else {
    parts_->stop_prefetching();
    timeline.begin_next_epoch(sampler);
  }
  return batch;
}

bool Loader::is_at_end() {
  return parts_->timeline.samples_at(parts_->timeline.now(), parts_->sampler()) == 0;
}

std::uint64_t Loader::epoch() const noexcept { return parts_->timeline.now().epoch; }

std::uint64_t Loader::step() const noexcept { return parts_->timeline.now().step; }

std::uint64_t Loader::steps() {
  return parts_->timeline.steps_for(parts_->sampler().count(epoch()), parts_->timeline.now().stride);
}

EpochReport Loader::report() {
  const Sampler& sampler = parts_->sampler();
  const LoaderOptions& options = parts_->options;
  EpochReport report = sampler.losses(epoch());
  Moment position{0, epoch(), 0, parts_->timeline.now().stride};
  for (;; position = position.after(1)) {
    const std::uint64_t samples = parts_->timeline.samples_at(position, sampler);
    if (samples == 0) break;
    for (std::uint64_t rank = 0; rank < options.world_size; ++rank) {
      const Samples lines = parts_->lines_at(position, samples, rank);
      const std::uint64_t slots = lines.size() * width_of(lines, parts_->sources, options);
      report.served_tokens += lines.tokens();
      report.pad_tokens += slots - std::min(slots, lines.tokens());
    }
    if (options.poll && position.step % 1024 == 0) options.poll();
  }
  report.steps = position.step;
  const std::uint64_t rest = sampler.available(epoch(), position.sample, position.stride);
  report.left_over_tokens += sampler.get(epoch(), position.sample, rest).tokens();
  report.tokens = report.served_tokens + report.cut_tokens + report.dropped_tokens + report.left_over_tokens;
  return report;
}

void Loader::set_epoch(std::uint64_t epoch) {
  parts_->stop_prefetching();
  parts_->timeline.set_epoch(epoch, parts_->sampler());
}

void Loader::seek(std::uint64_t step) {
  parts_->stop_prefetching();
  parts_->timeline.seek(step, parts_->sampler());
}

void Loader::skip(std::uint64_t start, std::uint64_t stop) {
  parts_->stop_prefetching();
  parts_->timeline.skip(start, stop);
}

std::vector<TracedRow> Loader::trace(std::uint64_t step) {
  const Sampler& sampler = parts_->sampler();
  const Moment position = parts_->timeline.locate(step, sampler);
  const std::uint64_t samples = parts_->timeline.samples_at(position, sampler);
  std::vector<TracedRow> rows;
  for (std::uint64_t rank = 0; rank < std::min(samples, parts_->options.world_size); ++rank) {
    const Samples lines = parts_->lines_at(position, samples, rank);
    for (std::size_t line = 0; line < lines.size(); ++line) {
      for (const auto& [source, row, begin, size] : lines[line]) {
        rows.push_back({rank, line, source, row, begin, std::uint64_t{begin} + size});
      }
    }
  }
  return rows;
}

std::string Loader::state() { return save_state(parts_->identity(), parts_->timeline, parts_->sampler()); }

void Loader::restore(std::string_view state) {
  parts_->stop_prefetching();
  restore_state(state, parts_->identity(), parts_->timeline, parts_->sampler());
}

}  // namespace tokenmill
