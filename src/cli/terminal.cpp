#include "cli/terminal.h"

#include <fmt/format.h>
#include <sys/time.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdio>

#include "base/file.h"
#include "options/references.h"

namespace tokenmill::cli {
namespace {

std::atomic<bool> defers_interrupts = false;
std::atomic<int> received_signal = 0;
/// For saving work and tidying up. Outputs and checkpoints are safe wherever the process dies.
constexpr int kGraceMicroseconds = 750'000;

}  // namespace

void print(std::string_view text) { File::duplicate(STDOUT_FILENO, "standard output").write(text); }

void say(std::string_view label, std::string_view text) {
  std::fputs(fmt::format("{:8} {}\n", label, spelled_as_flags(text)).c_str(), stderr);
}

void die_of(int signal) {
  std::signal(signal, SIG_DFL);
  std::raise(signal);
  // The first process of a container is spared by signals that it does not handle.
  _exit(128 + signal);
}

void handle_interrupts() {
  struct sigaction action{};
  action.sa_handler = [](int number) {
    if (!defers_interrupts || received_signal.exchange(number) != 0) die_of(number);
    std::signal(SIGALRM, [](int /*alarm*/) { die_of(received_signal); });
    const itimerval grace{{}, {0, kGraceMicroseconds}};
    setitimer(ITIMER_REAL, &grace, nullptr);
  };
  action.sa_flags = SA_NODEFER;
  for (const int number : {SIGINT, SIGTERM}) {
    // A background job of a script is meant to ignore Ctrl-C.
    struct sigaction before{};
    sigaction(number, nullptr, &before);
    if (before.sa_handler != SIG_IGN) sigaction(number, &action, nullptr);
  }
}

void defer_interrupts() { defers_interrupts = true; }

void check_interrupt() {
  if (const int number = received_signal; number != 0) throw Interrupted(number);
}

}  // namespace tokenmill::cli
