#pragma once
// Sorting on disk. Each task of a stage writes one sorted file, and each task of the next stage merges one
// range of keys from all those files. Memory does not depend on the count of entries, or on their spread.

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "base/buffer.h"
#include "base/file.h"
#include "curation/stages.h"

namespace tokenmill::curation {

struct Entry {
  std::uint64_t key;
  std::uint64_t value;

  /// For comparisons without a branch.
  __uint128_t number() const noexcept { return __uint128_t{key} << 64 | value; }
  bool operator==(const Entry&) const = default;
};

/// Sorted entries in a file, by their places there.
struct EntryRun {
  std::uint64_t first;
  std::uint64_t end;
};

/// Takes entries in any order, and puts them into the work folder as one sorted file.
class EntryWriter {
 public:
  static constexpr std::size_t kMaxHeldEntries = std::size_t{1} << 19;

  /// `range_starts` has the lowest key of each range that a reader may ask for, from 0 up. Both it and `work`
  /// must outlive the writer.
  EntryWriter(const Work& work, std::string name, std::span<const std::uint64_t> range_starts);

  void add(Entry entry) {
    held_.push_back(entry);
    if (held_.size() == kMaxHeldEntries) spill();
  }
  void finish();

 private:
  void spill();

  const Work& work_;
  std::string name_;
  std::span<const std::uint64_t> range_starts_;
  Buffer<Entry> held_;
  Buffer<Entry> spare_;
  File spilled_;
  std::vector<EntryRun> runs_;
};

/// Gives the entries of several runs in order. `work` must outlive it.
class EntryMerger {
 public:
  /// Of one range of keys in each of the writers' files.
  static EntryMerger of_range(const Work& work, std::span<const std::string> names, std::size_t range);
  EntryMerger(const Work& work, File file, std::vector<EntryRun> runs);

  bool empty() const noexcept { return left_ == 0; }
  const Entry& front() const noexcept { return *blocks_[winner_].next; }
  Entry pop();

 private:
  struct Block {
    const Entry* next;
    const Entry* end;
  };

  void refill(std::size_t run);
  std::size_t play(std::size_t node);

  const Work& work_;
  File file_;
  std::vector<EntryRun> runs_;
  std::uint64_t left_ = 0;
  std::size_t block_entries_ = 0;
  Buffer<Entry> memory_;
  std::vector<Block> blocks_;
  /// A tournament, whose leaves are the runs. Each inner node has the run that lost there.
  std::vector<std::size_t> losers_;
  std::size_t winner_ = 0;
};

/// Entries that are appended in order, and looked up by key. All but a few stay on the local disk. Threads
/// may look up at once.
class EntryList {
 public:
  explicit EntryList(const Work& work);

  void append(Entry entry);
  /// Those with keys in [first, end).
  std::vector<Entry> find(std::uint64_t first, std::uint64_t end) const;

 private:
  static constexpr std::size_t kPageEntries = 512;

  File file_;
  /// The last key of each page in the file.
  std::vector<std::uint64_t> last_keys_;
  std::vector<Entry> unwritten_;
};

}  // namespace tokenmill::curation
