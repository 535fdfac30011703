#pragma once

#include <chrono>
#include <exception>
#include <string_view>

#include "tokenmill/build.h"

namespace tokenmill::cli {

/// To standard output.
void print(std::string_view text);
/// To standard error: a label, and text in a column beside it.
void say(std::string_view label, std::string_view text);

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

class Interrupted : public std::exception {
 public:
  explicit Interrupted(int number) : signal(number) {}
  int signal;
};

/// Dying of the signal tells a shell to stop its script, too.
[[noreturn]] void die_of(int signal);

/// From now on Ctrl-C and SIGTERM end the process within a second, whatever it is doing.
void handle_interrupts();
/// From now on the first of them makes check_interrupt() throw, so that most of that second can go to saving
/// work.
void defer_interrupts();
void check_interrupt();

}  // namespace tokenmill::cli
