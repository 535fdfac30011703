#include "io/range_file.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <utility>

#include "io/io_lock.h"
#include "io/read_scope.h"
#include "io/sparse_copy.h"

namespace tokenmill {
namespace {

/// One huge page. A larger request saves little, and takes longer to repeat.
constexpr std::uint64_t kMaxRequestBytes = std::uint64_t{2} << 20;
/// Reads count as a scan once they have gone on in order for this long.
constexpr std::uint64_t kMinScanBytes = std::uint64_t{16} << 10;

std::atomic<std::uint64_t> file_count;

/// The extents that this thread has read last, which it finds again without the lock. All are sound.
struct RecentExtents {
  std::array<std::shared_ptr<Extent>, 12> extents;
  std::size_t next = 0;
};
thread_local RecentExtents recent_extents;

std::uint64_t round_down(std::uint64_t offset, std::uint64_t unit) { return offset - offset % unit; }
std::uint64_t round_up(std::uint64_t offset, std::uint64_t unit) {
  return round_down(offset + unit - 1, unit);
}

std::uint64_t overlap(const Extent& extent, std::uint64_t begin, std::uint64_t end) {
  return std::min(extent.end, end) - std::min({extent.end, end, std::max(extent.begin, begin)});
}

bool has_failed_before(const RangeRequest& request, RangeRequest::Clock::time_point time) {
  using enum RangeRequest::Outcome;
  return request.outcome() != pending && request.outcome() != done && request.ended_at() < time;
}

std::uint64_t largest_request() { return std::min(kMaxRequestBytes, std::bit_floor(read_memory() / 32)); }

}  // namespace

RangeFile::RangeFile(Source source) : source_(std::move(source)), number_(++file_count) {}

RangeFile::~RangeFile() {
  const auto lock = lock_io();
  while (!extents_.empty()) evict_extent(*extents_.begin()->second);
}

Extents::iterator RangeFile::first_ending_after(std::uint64_t offset) const {
  auto found = extents_.upper_bound(offset);
  if (found != extents_.begin() && std::prev(found)->second->end > offset) --found;
  while (found != extents_.end() && found->second->request->is_orphan()) evict_extent(*found++->second);
  return found;
}

void RangeFile::fill_gaps(std::uint64_t begin, std::uint64_t end, Extent::Pool pool,
                          ExtentList& added) const {
  end = std::min(size(), round_up(end, source_.granule));
  for (std::uint64_t at = round_down(begin, source_.granule); at < end;) {
    const auto next = first_ending_after(at);
    if (next != extents_.end() && next->first <= at) {
      at = next->second->end;
      continue;
    }
    const auto& extent = added.emplace_back(std::make_shared<Extent>());
    extent->file = number_;
    extent->begin = at;
    at = extent->end = std::min(
        {end, at + round_up(largest_request(), source_.granule), next != extents_.end() ? next->first : end});
    extent->request = std::make_shared<RangeRequest>(source_.url, extent->begin, at - extent->begin, false,
                                                     source_.traffic);
    extent->pool = pool;
    cache_extent(extents_, extent);
  }
}

void RangeFile::start(const ExtentList& added, Holds* holds, bool may_use_disk) const try {
  if (added.empty()) return;
  std::vector<WantedRange> ranges;
  std::vector<std::shared_ptr<RangeRequest>> requests;
  for (const auto& extent : added) {
    ranges.push_back({extent->begin, extent->end});
    const auto from_disk = [&](std::span<char> into) {
      return extent->is_from_disk = source_.disk->read(source_.disk_key, extent->begin, into);
    };
    if (!source_.disk || !may_use_disk || !extent->request->fill_locally(from_disk))
      requests.push_back(extent->request);
  }
  expect(ranges, holds);
  if (!requests.empty()) source_.transport->start(requests);
} catch (...) {
  // Other threads may be waiting for them already.
  for (const auto& extent : added) {
    extent->is_stale = true;
    extent->request->end(RangeRequest::Outcome::failed);
  }
  throw;
}

void RangeFile::want(std::vector<WantedRange> ranges, Holds* holds) const {
  // A request costs as much as some tens of kilobytes. But of the data, a rank fetches only what it serves.
  const std::uint64_t joined_gap = source_.is_table ? std::uint64_t{32} << 10 : 0;
  std::erase_if(ranges, [](const WantedRange& range) { return range.begin >= range.end; });
  std::ranges::sort(ranges, {}, &WantedRange::begin);
  ExtentList added;
  auto lock = lock_io();
  for (auto first = ranges.begin(), last = first; first != ranges.end(); first = last) {
    WantedRange run = *first;
    for (; last != ranges.end() && round_down(last->begin, kExtentBlockBytes) <= run.end + joined_gap;
         ++last) {
      run.end = std::max(run.end, last->end);
      run.reach = std::max({run.reach, last->reach, run.end});
      run.is_served &= last->is_served;
    }
    // What is there already gets its holds first, or the new extents could evict it.
    const auto hold = [&](const WantedRange& range, bool serves) {
      for (auto each = first_ending_after(range.begin); each != extents_.end() && each->first < range.end;
           ++each)
        holds->add(each->second, serves ? overlap(*each->second, range.begin, range.end) : 0);
    };
    if (holds != nullptr) hold(run, false);
    const auto tail = first_ending_after(run.end - 1);
    if (tail != extents_.end() && tail->first < run.end) run.reach = run.end;
    if (tail != extents_.end()) run.reach = std::clamp(tail->first, run.end, run.reach);

    const std::size_t earlier = added.size();
    fill_gaps(run.begin, run.reach, holds != nullptr ? Extent::Pool::planned : unplanned_pool(), added);
    if (holds == nullptr) continue;
    for (const WantedRange& range : std::span(first, last)) hold(range, range.is_served);
    if (source_.is_table || source_.is_kept) continue;
    for (const auto& extent : std::span(added).subspan(earlier)) {
      const bool serves_later = run.reach != run.end || !run.is_served;
      extent->unserved = serves_later ? static_cast<std::int64_t>(overlap(*extent, run.begin, run.reach)) : 0;
    }
  }
  lock.unlock();
  start(added, holds);
}

void RangeFile::refetch(std::uint64_t begin, std::uint64_t end) const {
  ExtentList added;
  auto lock = lock_io();
  for (auto each = first_ending_after(begin); each != extents_.end() && each->first < end;) {
    each->second->is_stale = true;
    evict_extent(*each++->second);
  }
  fill_gaps(begin, end, unplanned_pool(), added);
  lock.unlock();
  start(added, nullptr, false);
}

std::uint64_t RangeFile::streak_before(std::uint64_t offset) const {
  const auto next = extents_.upper_bound(offset);
  if (next == extents_.begin()) return 0;
  const Extent& before = *std::prev(next)->second;
  // The threads of a scan come to its chunks a little out of order.
  const bool is_near = offset <= before.end + kMinScanBytes + std::min(before.streak, 4 * kMaxRequestBytes);
  return is_near && before.pool == unplanned_pool() ? before.streak + before.end - before.begin : 0;
}

std::shared_ptr<Extent> RangeFile::find_or_fetch(std::uint64_t offset, std::uint64_t end) const {
  ExtentList added;
  auto lock = lock_io();
  if (const auto found = first_ending_after(offset); found != extents_.end() && found->first <= offset)
    return found->second;
  const std::uint64_t streak = streak_before(offset);
  // A very long read is fetched as it is copied, or its end would evict its start.
  fill_gaps(offset,
            std::clamp(end, offset + std::min(streak, largest_request()), offset + read_memory() / 16),
            unplanned_pool(), added);
  for (const auto& extent : added) extent->streak = streak + extent->begin - added[0]->begin;
  lock.unlock();
  start(added, nullptr);
  return *std::ranges::find_if(added, [&](const auto& extent) { return extent->end > offset; });
}

void RangeFile::read_ahead(const Extent& extent) const {
  const std::uint64_t ahead = std::min(4 * extent.streak, read_memory() / 32);
  const std::uint64_t unit = std::bit_floor(std::min(ahead, largest_request()));
  ExtentList added;
  auto lock = lock_io();
  fill_gaps(extent.end, round_up(extent.end + ahead, unit), unplanned_pool(), added);
  for (const auto& next : added) next->streak = extent.streak + next->begin - extent.begin;
  lock.unlock();
  start(added, nullptr);
}

void RangeFile::check(Extent& extent) const {
  auto lock = lock_io();
  const bool is_in_scan = extent.streak >= kMinScanBytes && extent.end < size();
  lock.unlock();
  if (is_in_scan) read_ahead(extent);
  await(*source_.transport, extent.request);
  try {
    if (extent.is_stale && extent.request->outcome() != RangeRequest::Outcome::done) {
      lock.lock();
      return evict_extent(extent);
    }
    if (!extent.is_from_disk) check_reply(*extent.request);
  } catch (...) {
    lock.lock();
    evict_extent(extent);
    throw;
  }
  std::vector<std::uint64_t> damaged = find_damage(extent.begin, extent.request->bytes());
  lock.lock();
  if (extent.is_checked) return;
  extent.damaged = std::move(damaged);
  extent.is_checked = true;
  lock.unlock();
  if (source_.disk && !extent.is_from_disk && extent.damaged.empty())
    source_.disk->write(source_.disk_key, extent.begin, extent.request->bytes());
}

const std::shared_ptr<Extent>& RangeFile::extent_at(std::uint64_t offset, std::uint64_t end) const {
  auto& [extents, next] = recent_extents;
  for (const auto& extent : extents) {
    if (extent && extent->file == number_ && offset - extent->begin < extent->end - extent->begin &&
        extent->damaged.empty() && !extent->is_stale.load(std::memory_order_relaxed))
      return extent;
  }
  const auto needed_at = RangeRequest::Clock::now();
  for (bool is_second_try = false;;) {
    std::shared_ptr<Extent> extent = find_or_fetch(offset, end);
    // The server may be back since a request that was sent ahead gave up.
    if (has_failed_before(*extent->request, needed_at)) {
      const auto lock = lock_io();
      evict_extent(*extent);
      continue;
    }
    if (!extent->is_checked) check(*extent);
    if (!extent->is_checked) continue;
    const auto damaged = std::ranges::lower_bound(extent->damaged, round_down(offset, kExtentBlockBytes));
    if (damaged != extent->damaged.end() && *damaged < end) {
      if (std::exchange(is_second_try, true)) refuse_damage(*damaged);
      distrust(*damaged);
      refetch(extent->begin, extent->end);
      continue;
    }
    extent->was_used.store(true, std::memory_order_relaxed);
    // A thread keeps only one extent of each data file from being freed.
    const auto own =
        std::ranges::find_if(extents, [&](const auto& each) { return each && each->file == number_; });
    return (own != extents.end() && !source_.is_table ? *own : extents[next++ % extents.size()]) =
               std::move(extent);
  }
}

void RangeFile::copy(std::span<char> into, std::uint64_t offset) const {
  while (!into.empty()) {
    const Extent& extent = *extent_at(offset, offset + into.size());
    const std::string_view piece = extent.request->bytes().substr(offset - extent.begin, into.size());
    std::memcpy(into.data(), piece.data(), piece.size());
    into = into.subspan(piece.size());
    offset += piece.size();
  }
}

const char* RangeFile::read(std::uint64_t offset, std::uint64_t size) const {
  ReadScope* const scope = ReadScope::current();
  if (scope == nullptr) {
    auto lock = lock_io();
    if (!copy_) copy_ = std::make_unique<SparseCopy>(this->size());
    lock.unlock();
    return copy_->keep(offset, size, [this](std::span<char> into, std::uint64_t at) { copy(into, at); });
  }
  alignas(std::uint64_t) static constexpr char kNothing = 0;
  if (size == 0) return &kNothing;
  if (const auto& extent = extent_at(offset, offset + size); offset + size <= extent->end) {
    scope->keep(extent);
    return extent->request->bytes().data() + (offset - extent->begin);
  }
  const auto joined = std::make_shared<Pages>(size);
  copy({static_cast<char*>(joined->data()), size}, offset);
  scope->keep(joined);
  return static_cast<const char*>(joined->data());
}

}  // namespace tokenmill
