#pragma once

#include <exception>
#include <string_view>

#include "report/progress_bar.h"

namespace tokenmill::cli {

/// To standard output.
void print(std::string_view text);
/// To standard error: a label, and text in a column beside it.
void say(std::string_view label, std::string_view text);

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
