#pragma once

#include <atomic>
#include <ctime>
#include <string>

namespace tokenmill::jinja {

/// The one time that a template's strftime_now() tells for all records of a build.
class Clock {
 public:
  /// Stands at the present local time.
  Clock();

  /// As in 2026-12-30T05:23:45.
  std::string text() const;
  /// Takes what text() gave. No render may be running. Throws std::invalid_argument.
  void set(const std::string& text);

  /// Whether other processes have been promised this time, so that a restart must not go back to its own.
  bool is_agreed = false;

  /// Threads may call these at once.
  const std::tm& read() const noexcept {
    if (!was_read()) was_read_ = true;
    return time_;
  }
  bool was_read() const noexcept { return was_read_; }

 private:
  std::tm time_{};
  mutable std::atomic<bool> was_read_ = false;
};

}  // namespace tokenmill::jinja
