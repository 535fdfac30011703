#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>

#include "tokenmill/loader.h"

namespace tokenmill {

/// Makes batches 0, 1, 2, ... ahead on threads, and hands them over in order.
class Prefetcher {
 public:
  /// Gives nothing past the last batch. It is called from several threads at once.
  using Make = std::function<std::optional<Batch>(std::uint64_t number)>;

  /// `batch_bytes` is an estimate, which bounds how far the threads go ahead. Give a `poll` if making a batch
  /// may wait for a server: next() then calls it while it waits, and it may throw.
  Prefetcher(Make make, std::optional<unsigned> threads, std::uint64_t batch_bytes,
             std::function<void()> poll = {});
  Prefetcher(const Prefetcher&) = delete;
  Prefetcher& operator=(const Prefetcher&) = delete;
  ~Prefetcher();

  /// Rethrows what making that batch threw. After that, or after the end, it must not be called again.
  std::optional<Batch> next();

 private:
  struct Queue;
  std::unique_ptr<Queue> start() const;
  void abandon_if_forked() noexcept;

  Make make_;
  std::function<void()> poll_;
  unsigned threads_;
  std::uint64_t depth_;
  std::uint64_t taken_ = 0;
  pid_t process_;
  std::unique_ptr<Queue> queue_;
};

}  // namespace tokenmill
