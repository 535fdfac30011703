#pragma once

#include <functional>
#include <utility>

#include "records/reader.h"

namespace tokenmill {

/// For a reader that runs alone, on the calling thread.
class PollingControl final : public ReadControl {
 public:
  explicit PollingControl(std::function<void()> poll) : poll_(std::move(poll)) {}

  void check_stop() override { poll_(); }
  void wait_for_turn() override {}
  void run_on_calling_thread(const std::function<void()>& task) override { task(); }

 private:
  std::function<void()> poll_;
};

}  // namespace tokenmill
