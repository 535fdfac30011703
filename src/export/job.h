#pragma once
// What a format gets to work with. It says how samples become bytes; threads, order and progress are here.

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <filesystem>
#include <string>
#include <thread>
#include <vector>

#include "base/function_ref.h"
#include "base/json.h"
#include "export/cells.h"
#include "export/columns.h"
#include "export/export.h"
#include "export/folder.h"
#include "export/split.h"

namespace tokenmill::exporting {

/// Consecutive samples, and the bytes that a format makes of them.
struct Chunk {
  Samples samples;
  /// How many tokens of its shard come before it.
  std::uint64_t first_token = 0;
  /// Empty at first.
  std::vector<Bytes> buffers;
};

/// The samples of one file.
struct Shard {
  const Split& split;
  SampleRange range;
  std::size_t number;
  /// Of all shards of its split.
  std::size_t count;
  unsigned threads;

  std::uint64_t size() const noexcept { return range.end - range.first; }
};

class Job {
 public:
  Job(const ExportOptions& given, const Folder& output) : options(given), folder(output) {}

  const ExportOptions& options;
  const Folder& folder;
  /// Each has tokens, and all have the same columns. A dataset without splits is called "train".
  std::deque<Split> splits;
  bool has_named_splits = false;
  Columns columns;
  Sampling sampling;
  std::uint64_t shard_bytes = 0;
  std::vector<std::string> notes;

  /// The first split's, for what all have in common.
  const Dataset& dataset() const { return splits.front().dataset(); }
  /// "train", or else the first; and "validation" or the like, or else null.
  const Split& train() const;
  const Split* validation() const;
  /// For formats in which a folder is one dataset: the split's name, or empty if there is only the one.
  std::filesystem::path folder_of(const Split& split) const;
  /// A path in the output as a string of JSON, YAML or Python.
  std::string quoted(const std::filesystem::path& inner = {}) const;

  /// Writes several shards at once, and returns what `write` gave for each.
  Json::Array for_each_shard(const Split& split, std::uint64_t bytes_per_token,
                             FunctionRef<Json(const Shard&)> write);

  /// Calls `encode` for the shard's chunks on several threads, and `commit` for one at a time, in order.
  /// Returns a hash of all buffers.
  std::string stream(const Shard& shard, std::size_t buffers, FunctionRef<void(Chunk&)> encode,
                     FunctionRef<void(const Chunk&)> commit, std::uint64_t chunk_tokens = 1 << 18);

  /// The tokens in the longest sample that has been streamed.
  std::uint64_t longest() const noexcept { return longest_; }
  /// Shows progress, and throws if the work is to stop. Any thread may call it.
  void poll() const;

 private:
  void count(const Shard& shard, const Samples& samples);

  std::thread::id caller_ = std::this_thread::get_id();
  std::atomic<bool> has_failed_ = false;
  std::atomic<std::uint64_t> tokens_done_ = 0;
  std::atomic<std::uint64_t> longest_ = 0;
};

}  // namespace tokenmill::exporting
