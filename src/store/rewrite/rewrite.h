#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <utility>

#include "store/rewrite/operation.h"
#include "store/staging.h"

namespace tokenmill {

struct RewriteProgress {
  /// The rows that have been decided about, and all that the inputs have. The total is 0 before the copying.
  std::uint64_t rows = 0;
  std::uint64_t total_rows = 0;
  /// How many of those an earlier run had done.
  std::uint64_t resumed_rows = 0;
  /// In the rows that were kept.
  std::uint64_t tokens = 0;
  /// The same as the rows, in the bytes that the inputs have on average.
  std::uint64_t bytes = 0;
  std::uint64_t total_bytes = 0;
  std::uint64_t resumed_bytes = 0;
};

/// None of these changes the output.
struct RewriteOptions {
  /// Called often, on the calling thread. It may throw to stop the work.
  std::function<void(const RewriteProgress&)> progress = [](const RewriteProgress& /*progress*/) {};
  /// 0 means the cores that the process may use, up to a few: copying is bound by the disk.
  unsigned threads = 0;
  /// In bytes, for the writer's buffers. It lowers the count of threads, and the size of a sort's buckets.
  std::optional<std::uint64_t> memory{};
  /// Tests lower these, so that small inputs have many chunks and checkpoints.
  std::uint64_t max_chunk_rows = std::uint64_t{1} << 14;
  std::optional<std::chrono::duration<double>> checkpoint_interval{};

  /// For callers that show no progress.
  static RewriteOptions polling(std::function<void()> stop_check) {
    return {[check = std::move(stop_check)](const RewriteProgress& /*progress*/) { check(); }};
  }
  void poll() const { progress({}); }
};

/// The one writer of every operation. The output has the inputs' columns, tokenizer, origins, dropped
/// records, counts and history, with the operation's added. Its bytes do not depend on threads or restarts.
class Rewrite {
 public:
  /// Reads no row, except to fingerprint a bare pair. The operation must outlive this. Throws
  /// std::invalid_argument if a new column's name is bad or taken.
  Rewrite(Operation& operation, RewriteOptions options);

  const OperationPlan& plan() const { return operation_->plan(); }
  const RewriteOptions& options() const noexcept { return options_; }
  /// A hash of the operation, its options and the inputs' content. The manifest's history holds it.
  const std::string& key() const noexcept { return key_; }
  /// The same, except for a shard, where it is that of all shards together.
  const std::string& whole_key() const noexcept { return whole_key_; }

  /// Whether the dataset at a path or URL is this one's output, and has all its files. `later_steps` is the
  /// count of operations that it has been through since.
  bool has_made(const std::string& location, std::size_t later_steps = 0) const;

  /// Leaves the whole output in the staging folder. It goes on from what an earlier run has left there, and
  /// marks the folder as worth keeping once it holds a checkpoint. Throws DatasetError for a damaged input.
  void fill(Staging& staging) const;

 private:
  Operation* operation_;
  RewriteOptions options_;
  std::string whole_key_;
  std::string key_;
};

}  // namespace tokenmill
