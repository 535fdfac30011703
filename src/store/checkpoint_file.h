#pragma once
// The file from which a killed build or operation goes on.

#include <chrono>
#include <optional>

#include "base/json.h"
#include "store/staging.h"

namespace tokenmill {

/// `state` is an object, and the files that it describes must be durable already.
void save_checkpoint(const Staging& staging, const Json& state);
/// Null if there is none, or it is damaged.
Json load_checkpoint(const Staging& staging);
void remove_checkpoint(const Staging& staging);

/// Says when to save one. A checkpoint waits for the disk, so they come less often as the work goes on.
class CheckpointTimer {
 public:
  using Seconds = std::chrono::duration<double>;

  /// Without a fixed interval, TOKENMILL_CHECKPOINT_SECONDS may give one.
  explicit CheckpointTimer(std::optional<Seconds> interval);

  bool is_due() const;
  void restart() { last_ = std::chrono::steady_clock::now(); }

 private:
  std::optional<Seconds> interval_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::chrono::steady_clock::time_point last_ = start_;
};

}  // namespace tokenmill
