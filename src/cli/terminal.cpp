#include "cli/terminal.h"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <sys/time.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstdio>

#include "base/file.h"
#include "base/text.h"

namespace tokenmill::cli {
namespace {

using namespace std::chrono_literals;

std::atomic<bool> defers_interrupts = false;
std::atomic<int> received_signal = 0;
/// For saving work and tidying up. Outputs and checkpoints are safe wherever the process dies.
constexpr int kGraceMicroseconds = 750'000;

void to_standard_error(std::string_view text) { std::fwrite(text.data(), 1, text.size(), stderr); }

std::size_t terminal_width() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col != 0 ? size.ws_col : 80;
}

}  // namespace

void print(std::string_view text) { File::duplicate(STDOUT_FILENO, "standard output").write(text); }

void say(std::string_view label, std::string_view text) {
  to_standard_error(fmt::format("{:8} {}\n", label, text));
}

std::string format_duration(std::chrono::duration<double> time) {
  const auto seconds = static_cast<std::uint64_t>(time.count());
  if (seconds < 10) return fmt::format("{:.1f} s", time.count());
  if (seconds < 60) return fmt::format("{} s", seconds);
  if (seconds < 3600) return fmt::format("{} min {} s", seconds / 60, seconds % 60);
  return fmt::format("{} h {} min", seconds / 3600, seconds / 60 % 60);
}

ProgressBar::ProgressBar() : enabled_(isatty(STDERR_FILENO) != 0), last_(start_) {}

void ProgressBar::erase() {
  if (std::exchange(shown_, false)) to_standard_error("\r\x1B[K");
}

void ProgressBar::show(const Progress& progress) {
  const auto now = std::chrono::steady_clock::now();
  // Loading, waiting for a lock and checking old work are no part of the rate.
  if (progress.bytes == progress.resumed_bytes && progress.records == 0) start_ = now;
  if (!enabled_ || now - last_ < 100ms || now == start_) return;
  last_ = now;
  const auto done = static_cast<double>(progress.bytes - std::min(progress.bytes, progress.resumed_bytes));
  const double rate = done / std::chrono::duration<double>(now - start_).count();
  std::string line = fmt::format("{} tokens", with_commas(progress.tokens));
  if (rate > 0) line += fmt::format("  {}/s", format_bytes(static_cast<std::uint64_t>(rate)));
  if (progress.total_bytes >= progress.bytes && rate > 0) {
    constexpr std::size_t kCells = 20;
    const double share = static_cast<double>(progress.bytes) / static_cast<double>(progress.total_bytes);
    const std::chrono::duration<double> left(static_cast<double>(progress.total_bytes - progress.bytes) /
                                             rate);
    line = fmt::format("[{:{}}] {:3.0f}%  {}  {} left",
                       std::string(static_cast<std::size_t>(share * kCells), '#'), kCells, 100 * share, line,
                       format_duration(left));
  }
  to_standard_error("\r" + line.substr(0, terminal_width() - 1) + "\x1B[K");
  shown_ = true;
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
