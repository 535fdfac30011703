#include "jinja/clock.h"

#include <array>
#include <stdexcept>

#include "base/printable.h"

namespace tokenmill::jinja {
namespace {

constexpr const char* kTimeFormat = "%Y-%m-%dT%H:%M:%S";

}  // namespace

Clock::Clock() {
  const std::time_t now = std::time(nullptr);
  localtime_r(&now, &time_);
}

std::string Clock::text() const {
  std::array<char, 32> text{};
  return {text.data(), std::strftime(text.data(), text.size(), kTimeFormat, &time_)};
}

void Clock::set(const std::string& text) {
  if (strptime(text.c_str(), kTimeFormat, &time_) == nullptr)
    throw std::invalid_argument(quote(text) + " is not a date and time");
}

}  // namespace tokenmill::jinja
