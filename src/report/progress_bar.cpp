#include "report/progress_bar.h"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <utility>

#include "base/text.h"

namespace tokenmill {
namespace {

using namespace std::chrono_literals;

void to_standard_error(std::string_view text) { std::fwrite(text.data(), 1, text.size(), stderr); }

std::size_t terminal_width() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col != 0 ? size.ws_col : 80;
}

std::string bar_for(double share) {
  constexpr std::size_t kCells = 20;
  return fmt::format("[{:{}}] {:3.0f}%", std::string(static_cast<std::size_t>(share * kCells), '#'), kCells,
                     100 * share);
}

}  // namespace

std::string format_duration(std::chrono::duration<double> time) {
  const auto seconds = static_cast<std::uint64_t>(time.count());
  if (seconds < 10) return fmt::format("{:.1f} s", time.count());
  if (seconds < 60) return fmt::format("{} s", seconds);
  if (seconds < 3600) return fmt::format("{} min {} s", seconds / 60, seconds % 60);
  return fmt::format("{} h {} min", seconds / 3600, seconds / 60 % 60);
}

ProgressBar::ProgressBar(std::string unit)
    : unit_(std::move(unit)), enabled_(isatty(STDERR_FILENO) != 0), last_(start_) {}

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
  std::string line = fmt::format("{} {}", with_commas(progress.tokens), unit_);
  if (rate > 0) line += fmt::format("  {}/s", format_bytes(static_cast<std::uint64_t>(rate)));
  if (progress.total_bytes >= progress.bytes && rate > 0) {
    const double share = static_cast<double>(progress.bytes) / static_cast<double>(progress.total_bytes);
    const std::chrono::duration<double> left(static_cast<double>(progress.total_bytes - progress.bytes) /
                                             rate);
    line = fmt::format("{}  {}  {} left", bar_for(share), line, format_duration(left));
  }
  draw(line);
}

void ProgressBar::show_steps(std::uint64_t done, std::uint64_t total, std::string_view what) {
  const auto now = std::chrono::steady_clock::now();
  if (!enabled_ || now - last_ < 100ms) return;
  last_ = now;
  draw(fmt::format("{}  {} of {} {}", bar_for(static_cast<double>(done) / static_cast<double>(total)),
                   with_commas(done), with_commas(total), what));
}

void ProgressBar::draw(const std::string& line) {
  to_standard_error("\r" + line.substr(0, terminal_width() - 1) + "\x1B[K");
  shown_ = true;
}

}  // namespace tokenmill
