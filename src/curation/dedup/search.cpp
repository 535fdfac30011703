#include "curation/dedup/search.h"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <exception>
#include <future>
#include <utility>

#include "base/require.h"
#include "base/stop_scope.h"
#include "base/threads.h"

namespace tokenmill::curation {
namespace {

/// A range of this size sorts its keys in memory, and takes about a tenth of a second.
constexpr std::uint64_t kRangeTokens = 4'000'000;
constexpr std::uint64_t kUsualKeysPerRow = 17;
/// Each part of one stage reads from each part of the one before, so the largest corpora get larger ranges.
constexpr std::uint64_t kMaxRowRanges = 4096;
constexpr std::uint64_t kMinKeyRanges = 128;
constexpr std::uint64_t kMaxKeyRanges = 1024;
constexpr std::uint64_t kRowsPerKeyRange = 4'000'000;
/// A task is what a restart repeats, and what a process's threads share.
constexpr std::size_t kMaxTaskParts = 256;
/// A writer's entries twice over, a merger's blocks, and the rows that a verifier remembers.
constexpr std::uint64_t kBytesPerThread = std::uint64_t{32} << 20;

struct Stopped : std::exception {};

/// Only the calling thread may poll, and a part can take minutes, so that thread takes none.
void run_parts(std::size_t count, const Work& work,
               const std::function<void(std::size_t, const Work&)>& run) {
  std::atomic<bool> stops = false;
  std::atomic<std::size_t> finished = 0;
  Work own = work;
  own.poll = [&] {
    if (stops) throw Stopped();
  };
  const auto threads =
      static_cast<unsigned>(std::clamp<std::uint64_t>(work.memory / kBytesPerThread, 1, work.threads));
  std::future<void> all = std::async(std::launch::async, [&] {
    const StopScope scope(stops);
    parallel_for(count, threads, [&](std::size_t part) {
      run(part, own);
      ++finished;
    });
  });
  try {
    while (all.wait_for(std::chrono::milliseconds(50)) != std::future_status::ready)
      work.progress(static_cast<double>(finished) / static_cast<double>(count));
  } catch (...) {
    stops = true;
    throw;
  }
  all.get();
}

}  // namespace

Search::Search(const ComparedRows& rows, Mode mode, double threshold, std::uint32_t shards)
    : rows_(rows), mode_(mode), threshold_(threshold), shards_(shards) {
  require(rows.size() <= kMaxRows, fmt::format("dedup compares at most {} rows at once", kMaxRows));
  const std::uint64_t keys = rows.size() * (mode == Mode::near ? kUsualKeysPerRow : 1);
  const std::uint64_t wanted =
      std::max(keys / EntryWriter::kMaxHeldEntries, rows.tokens() / kRangeTokens) + 1;
  const std::uint64_t ranges = std::min(std::max<std::uint64_t>(wanted, shards), kMaxRowRanges);
  for (std::uint64_t i = 0; i < ranges; ++i) row_starts_.push_back(rows.size() * i / ranges);
  const std::uint64_t key_ranges =
      std::min(ranges, std::clamp(rows.size() / kRowsPerKeyRange, kMinKeyRanges, kMaxKeyRanges));
  for (std::uint64_t i = 0; i < key_ranges; ++i) key_starts_.push_back(UINT64_MAX / key_ranges * i);
}

Stage Search::stage_of(std::string name, std::size_t parts, Part part, double weight) const {
  const std::size_t tasks = std::clamp<std::size_t>(shards_, (parts - 1) / kMaxTaskParts + 1, parts);
  const auto run = [=, this](std::size_t task, const Work& work) {
    const std::size_t first = parts * task / tasks;
    run_parts(parts * (task + 1) / tasks - first, work,
              [&](std::size_t i, const Work& own) { (this->*part)(first + i, own); });
  };
  return {std::move(name), tasks, run, weight};
}

std::vector<Stage> Search::stages() const {
  std::vector<Stage> stages{stage_of("keys", row_starts_.size(), &Search::write_keys, 12),
                            stage_of("pairs", key_starts_.size(), &Search::pair_rows, 2)};
  if (mode_ != Mode::near) return stages;
  stages.push_back(stage_of("matches", row_starts_.size(), &Search::verify_pairs, 5));
  stages.push_back(stage_of("findings", 1, &Search::settle, 1));
  return stages;
}

std::string Search::file_of(std::string_view stage, std::size_t part) {
  return fmt::format("{}-{:04}", stage, part);
}

EntryMerger Search::read(const Work& work, std::string_view stage, std::size_t first, std::size_t end,
                         std::size_t range) {
  std::vector<std::string> names;
  for (std::size_t part = first; part < end; ++part) names.push_back(file_of(stage, part));
  return EntryMerger::of_range(work, names, range);
}

std::uint64_t Search::end_of(std::size_t row_range) const {
  return row_range + 1 < row_starts_.size() ? row_starts_[row_range + 1] : rows_.size();
}

EntryList Search::findings(const Work& work, std::uint64_t first, std::uint64_t end) const {
  EntryList found(work);
  for (std::size_t range = 0; range < row_starts_.size(); ++range) {
    if (end_of(range) <= first || row_starts_[range] >= end) continue;
    EntryMerger entries = mode_ == Mode::near ? read(work, "findings", range, range + 1, 0)
                                              : read(work, "pairs", 0, key_starts_.size(), range);
    while (!entries.empty()) found.append(entries.pop());
  }
  return found;
}

}  // namespace tokenmill::curation
