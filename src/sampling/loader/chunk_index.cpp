#include "sampling/loader/chunk_index.h"

#include <algorithm>

#include "sampling/loader/shared_counts.h"
#include "tokenmill/error.h"

namespace tokenmill {
namespace {

constexpr std::size_t kMinPlansKept = 3;
constexpr std::size_t kEpochsKept = 4;
/// A step of many ranks spans many chunks, and a rank should plan only its own.
constexpr unsigned kMaxChunksWalked = 3;
/// Takes some tens of milliseconds to count.
constexpr std::uint64_t kRowsInSlice = std::uint64_t{1} << 19;

}  // namespace

ChunkIndex::ChunkIndex(const Chunks& chunks, const Sources& sources, SourceRange range,
                       const LoaderSettings& settings)
    : chunks_(chunks), sources_(sources), range_(range), settings_(settings) {}

ChunkIndex::Epoch& ChunkIndex::epoch_at(std::uint64_t epoch) const {
  if (epochs_.size() == kEpochsKept && !epochs_.contains(epoch)) epochs_.erase(epochs_.begin());
  return epochs_[epoch];
}

ChunkIndex::Nearest ChunkIndex::nearest(std::uint64_t epoch, std::uint64_t sample) const {
  const std::lock_guard lock(mutex_);
  const Epoch& known = epoch_at(epoch);
  if (known.starts) {
    const auto start = std::ranges::upper_bound(*known.starts, sample) - 1;
    return {{static_cast<std::uint64_t>(start - known.starts->begin()), *start}, true};
  }
  const auto next = known.slots.upper_bound(sample);
  const auto [first_sample, slot] = *std::prev(next);
  if (slot < chunks_.count())
    return {{slot, first_sample}, next != known.slots.end() && next->second == slot + 1};
  counts_.try_emplace(range_.count == 1 ? 0 : epoch, first_sample);
  return {{chunks_.count(), first_sample}, true};
}

Bookmark ChunkIndex::find(std::uint64_t epoch, std::uint64_t sample) const {
  for (unsigned walked = 0; walked <= kMaxChunksWalked; ++walked) {
    const auto [bookmark, has_sample] = nearest(epoch, sample);
    if (has_sample) return bookmark;
    if (walked == kMaxChunksWalked) break;
    const std::uint64_t end = bookmark.first_sample + plan(epoch, bookmark.chunk)->size();
    remember(epoch, {bookmark.chunk + 1, end});
    if (sample < end) return bookmark;
  }
  const auto starts = all_starts(epoch);
  const auto start = std::ranges::upper_bound(*starts, sample) - 1;
  return {static_cast<std::uint64_t>(start - starts->begin()), *start};
}

void ChunkIndex::remember(std::uint64_t epoch, const Bookmark& bookmark) const {
  const std::lock_guard lock(mutex_);
  // Chunks without a sample start where the next one does.
  std::uint64_t& slot = epoch_at(epoch).slots[bookmark.first_sample];
  slot = std::max(slot, bookmark.chunk);
}

std::shared_ptr<const Samples> ChunkIndex::plan(std::uint64_t epoch, std::uint64_t slot) const {
  std::unique_lock lock(mutex_);
  const auto kept = std::ranges::find_if(
      plans_, [&](const auto& plan) { return plan->epoch == epoch && plan->slot == slot; });
  const std::shared_ptr<Plan> plan = kept != plans_.end() ? *kept : std::make_shared<Plan>();
  if (kept == plans_.end()) {
    plan->epoch = epoch;
    plan->slot = slot;
    plans_.push_back(plan);
    while (plans_.size() > kMinPlansKept + settings_.max_planned_spans / plan_spans_) plans_.pop_front();
  }
  lock.unlock();

  // Threads plan different chunks side by side, and wait for each other over the same one.
  const std::lock_guard planning(plan->mutex);
  if (!plan->samples) {
    const std::uint64_t chunk = chunks_.chunk_in(epoch, slot);
    Samples samples = chunks_.plan(epoch, chunk);
    lock.lock();
    if (sizes_ && sizes_epoch_ == chunks_.rows_epoch(epoch) && (*sizes_)[chunk] != samples.size()) {
      forget_counts(counts_key(epoch));
      throw DatasetError("the data has changed in place since its samples were counted", "Open it again.");
    }
    plan_spans_ = std::max<std::uint64_t>(plan_spans_, samples.row_spans.size());
    lock.unlock();
    plan->samples = std::move(samples);
  }
  return {plan, &*plan->samples};
}

std::string ChunkIndex::counts_key(std::uint64_t epoch) const {
  Json key = Json::array({kStateVersion, order_options(settings_), chunks_.rows_epoch(epoch)});
  for (std::uint32_t source = range_.first; source < range_.first + range_.count; ++source) {
    Json identity = sources_.identity(source);
    if (range_.count == 1) identity.erase("weight");
    const DatasetSettings& own = settings_.datasets[source];
    key.push_back(Json::array({identity, name_of(own.overflow.value_or(Overflow::drop)),
                               own.avoids_lone_token, own.shuffle_key, sources_.predict_masks(source)}));
    // A bare pair's fingerprint covers only some of its rows.
    const DatasetMetadata& stored = sources_.reader(source).metadata();
    std::error_code absent;
    if (!stored.version.empty()) key.push_back(stored.version);
    if (stored.is_pair() && !stored.is_remote())
      key.push_back(std::filesystem::last_write_time(stored.absolute_path.string() + ".idx", absent)
                        .time_since_epoch()
                        .count());
  }
  return key.dump();
}

std::shared_ptr<const std::vector<std::uint64_t>> ChunkIndex::all_starts(std::uint64_t epoch) const {
  std::unique_lock lock(mutex_);
  if (auto starts = epoch_at(epoch).starts) return starts;
  auto sizes = sizes_epoch_ == chunks_.rows_epoch(epoch) ? sizes_ : nullptr;
  // The poll may run a signal handler that comes back in here.
  lock.unlock();
  if (!sizes) {
    const CountingJob job{counts_key(epoch), chunks_.count(), kRowsInSlice / chunks_.rows_each(),
                          static_cast<double>(settings_.rank) / static_cast<double>(settings_.world_size),
                          [&](std::uint64_t chunk) { return chunks_.count_samples(epoch, chunk); }};
    sizes = std::make_shared<const std::vector<std::uint64_t>>(shared_counts(job, settings_.poll));
  }
  auto starts = std::make_shared<std::vector<std::uint64_t>>(1, 0);
  for (std::uint64_t slot = 0; slot < chunks_.count(); ++slot)
    starts->push_back(starts->back() + (*sizes)[chunks_.chunk_in(epoch, slot)]);

  lock.lock();
  sizes_ = std::move(sizes);
  sizes_epoch_ = chunks_.rows_epoch(epoch);
  counts_[range_.count == 1 ? 0 : epoch] = starts->back();
  return epoch_at(epoch).starts = starts;
}

std::optional<std::uint64_t> ChunkIndex::known_count(std::uint64_t epoch) const {
  const std::lock_guard lock(mutex_);
  const auto found = counts_.find(range_.count == 1 ? 0 : epoch);
  return found == counts_.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace tokenmill
