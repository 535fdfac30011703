#include "tokenmill/loader.h"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <stdexcept>
#include <thread>
#include <tuple>

#include "base/printable.h"
#include "sampling/loader/batcher.h"
#include "sampling/loader/fetch_ahead.h"
#include "sampling/loader/saved_state.h"
#include "sampling/prefetcher.h"

namespace tokenmill {
namespace {

class Stopped : public std::exception {};

}  // namespace

struct Loader::Parts {
  Parts(std::vector<WeightedDataset> datasets, LoaderOptions given)
      : mix(std::move(datasets)),
        options(with_own_poll(std::move(given))),
        fresh(resolve_settings(options, mix)),
        schedule(fresh.world_size * (fresh.max_tokens ? 1 : *fresh.batch_size), *fresh.drop_last),
        batcher_(std::make_shared<Batcher>(mix, fresh)),
        first_batcher_(batcher_) {}
  Parts(const Parts&) = delete;
  Parts& operator=(const Parts&) = delete;
  ~Parts() { stop_prefetching(); }

  void stop_prefetching() noexcept {
    notice_fork();
    is_stopping_ = true;
    prefetcher.reset();
    fetch_ahead_.reset();
    is_stopping_ = false;
  }

  /// Every call starts here. It holds on to the result, since a signal handler may load a state meanwhile.
  std::shared_ptr<Batcher> enter() {
    caller_ = std::this_thread::get_id();
    notice_fork();
    if (std::exchange(is_sampler_unsafe_, false)) {
      batcher_->abandon_sampler();
      prefetcher.reset();
    }
    return batcher_;
  }

  std::shared_ptr<const Batcher> enter_checked() {
    const std::shared_ptr<Batcher> batcher = enter();
    batcher->check_lengths();
    return batcher;
  }

  void start_prefetching(const std::shared_ptr<const Batcher>& batcher) {
    const LoaderSettings& settings = batcher->settings();
    // The first step may need a long count, which only the calling thread can be interrupted in.
    const StepPosition first = schedule.upcoming(0);
    if (const std::uint64_t samples = schedule.samples_at(first, batcher->sampler()); samples != 0)
      batcher->draw({batcher->sampler(), settings, first, samples}, settings.rank, true);

    const auto make = [batcher, start = schedule](std::uint64_t number) -> std::optional<Batch> {
      const StepPosition position = start.upcoming(number);
      const std::uint64_t samples = start.samples_at(position, batcher->sampler());
      if (samples == 0) return std::nullopt;
      return batcher->batch_at(position, samples);
    };
    const std::uint64_t tokens =
        settings.max_tokens.value_or(*settings.batch_size * settings.length.value_or(1));
    const std::uint64_t bytes = tokens * sizeof(std::int64_t) * (batcher->sources().columns().size() + 2);
    if (!batcher->sources().has_remote()) {
      prefetcher.emplace(make, settings.threads, bytes);
      return;
    }
    fetch_ahead_ = std::make_unique<FetchAhead>(batcher, schedule);
    prefetcher.emplace([ahead = fetch_ahead_.get()](std::uint64_t number) { return ahead->make(number); },
                       settings.threads, bytes, options.poll);
  }

  void restore(std::string_view state, bool strict) {
    stop_prefetching();
    std::shared_ptr<Batcher> batcher = enter();
    RestoredState restored =
        restore_state(state, strict, {mix, options, fresh, fresh_identities()}, schedule);
    const LoaderSettings& settings = batcher->settings();
    if (restored.settings.version != settings.version || restored.settings.layout != settings.layout ||
        restored.settings.datasets != settings.datasets ||
        restored.settings.first_epoch != settings.first_epoch) {
      batcher = std::make_shared<Batcher>(mix, std::move(restored.settings));
    }
    batcher->resume(restored.schedule.now(), std::move(restored.places));
    batcher_ = std::move(batcher);
    schedule = std::move(restored.schedule);
    retired_ = std::move(restored.retired);
  }

  std::string state() {
    const std::shared_ptr<const Batcher> batcher = enter();
    const bool has_fresh_layout = batcher->settings().layout == fresh.layout;
    return save_state(*batcher, schedule,
                      has_fresh_layout ? fresh_identities() : identities_of(batcher->sources()), retired_);
  }

  std::vector<WeightedDataset> mix;
  LoaderOptions options;
  /// The settings of a run that starts afresh. A loaded state may bring others.
  LoaderSettings fresh;
  StepSchedule schedule;
  std::optional<Prefetcher> prefetcher;

 private:
  /// A prefetching thread may come to count too. It must not call the user's poll, and must stop when told
  /// to.
  LoaderOptions with_own_poll(LoaderOptions given) {
    given.poll = [this, poll = std::move(given.poll)] {
      if (is_stopping_) throw Stopped();
      if (poll && std::this_thread::get_id() == caller_) poll();
    };
    return given;
  }

  const Json::Array& fresh_identities() {
    if (identities_.empty()) identities_ = identities_of(first_batcher_->sources());
    return identities_;
  }

  void notice_fork() noexcept {
    const pid_t process = getpid();
    if (std::exchange(process_, process) == process || !prefetcher) return;
    is_sampler_unsafe_ = true;
    std::ignore = fetch_ahead_.release();
    // Nor may that sampler be destroyed, so its batcher never is.
    std::ignore = std::make_unique<std::shared_ptr<Batcher>>(batcher_).release();
  }

  std::shared_ptr<Batcher> batcher_;
  std::shared_ptr<const Batcher> first_batcher_;
  std::unique_ptr<FetchAhead> fetch_ahead_;
  Json::Array identities_;
  Json::Array retired_;
  std::atomic<std::thread::id> caller_;
  std::atomic<bool> is_stopping_ = false;
  pid_t process_ = getpid();
  bool is_sampler_unsafe_ = false;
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
  const auto batcher = parts_->enter_checked();
  StepSchedule& schedule = parts_->schedule;
  if (!parts_->prefetcher) parts_->start_prefetching(batcher);
  std::optional<Batch> batch;
  try {
    batch = parts_->prefetcher->next();
  } catch (...) {
    parts_->stop_prefetching();
    throw;
  }
  if (batch) {
    schedule.move_to(schedule.now().after(batch->step + 1 - step()));
  } else {
    parts_->stop_prefetching();
    schedule.begin_next_epoch(batcher->sampler());
  }
  return batch;
}

bool Loader::is_at_end() {
  return parts_->schedule.samples_at(parts_->schedule.now(), parts_->enter_checked()->sampler()) == 0;
}

std::uint64_t Loader::epoch() const noexcept { return parts_->schedule.now().epoch; }

std::uint64_t Loader::step() const noexcept { return parts_->schedule.now().step; }

std::uint64_t Loader::steps() {
  return parts_->schedule.steps_for(parts_->enter_checked()->sampler().count(epoch()),
                                    parts_->schedule.now().stride);
}

EpochReport Loader::report() { return parts_->enter_checked()->report(parts_->schedule); }

void Loader::set_epoch(std::uint64_t epoch) {
  parts_->stop_prefetching();
  if (epoch != this->epoch()) parts_->schedule.set_epoch(epoch, parts_->enter_checked()->sampler());
}

void Loader::seek(std::uint64_t step) {
  parts_->stop_prefetching();
  parts_->schedule.seek(step, parts_->enter_checked()->sampler());
}

void Loader::skip(std::uint64_t start, std::uint64_t stop) {
  parts_->stop_prefetching();
  parts_->schedule.skip(start, stop);
}

std::vector<TracedRow> Loader::trace(std::uint64_t step) {
  const auto batcher = parts_->enter_checked();
  const StepPosition position = parts_->schedule.locate(step, batcher->sampler());
  const std::uint64_t samples = parts_->schedule.samples_at(position, batcher->sampler());
  const Deal deal(batcher->sampler(), batcher->settings(), position, samples);
  std::vector<TracedRow> rows;
  for (std::uint64_t rank = 0; rank < batcher->settings().world_size && samples != 0; ++rank) {
    const Samples sequences = batcher->share_of(deal, rank).sequences;
    for (std::size_t sequence = 0; sequence < sequences.size(); ++sequence) {
      for (const auto& [source, starts_row, row, begin, size] : sequences[sequence]) {
        if (row != RowSpan::kNoRow)
          rows.push_back({rank, sequence, source, row, begin, std::uint64_t{begin} + size});
      }
    }
  }
  return rows;
}

std::string Loader::state() { return parts_->state(); }

void Loader::restore(std::string_view state, bool strict) { parts_->restore(state, strict); }

}  // namespace tokenmill
