#pragma once

#include <chrono>
#include <string>

#include "tokenmill/build_options.h"

namespace tokenmill {

/// "0.4 s", "12 min 5 s".
std::string format_duration(std::chrono::duration<double> time);

/// One line on standard error, if that is a terminal. It is erased on destruction.
class ProgressBar {
 public:
  ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { erase(); }

  void show(const Progress& progress);
  void erase();

 private:
  bool enabled_;
  bool shown_ = false;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::chrono::steady_clock::time_point last_;
};

}  // namespace tokenmill
