#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

#include "tokenmill/build_options.h"

namespace tokenmill {

/// "0.4 s", "12 min 5 s".
std::string format_duration(std::chrono::duration<double> time);

/// One line on standard error, if that is a terminal. It is erased on destruction.
class ProgressBar {
 public:
  /// `unit` is what Progress::tokens counts.
  explicit ProgressBar(std::string unit = "tokens");
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { erase(); }

  void show(const Progress& progress);
  /// For work that is counted in steps, and not in bytes.
  void show_steps(std::uint64_t done, std::uint64_t total, std::string_view what);
  void erase();

 private:
  void draw(const std::string& line);

  std::string unit_;
  bool enabled_;
  bool shown_ = false;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::chrono::steady_clock::time_point last_;
};

}  // namespace tokenmill
