#pragma once
// Evaluates the part of Jinja that chat templates use, as transformers sets Jinja2 up. A render either gives
// Jinja2's text or throws; whatever is not reproduced with certainty throws Unsupported.

#include <cstdint>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include "jinja/clock.h"
#include "jinja/strings.h"

namespace tokenmill::jinja {

struct Program;

struct Rendering : MarkedText {
  /// The byte ranges that {% generation %} blocks wrote.
  std::vector<std::pair<std::size_t, std::size_t>> generated;
};

/// A template is someone else's code, so what it may use grows only with its input.
struct Limits {
  static Limits for_input(std::uint64_t bytes) {
    constexpr std::uint64_t kMebibyte = 1 << 20;
    return {20'000'000 + 1000 * bytes, 128 * kMebibyte + 256 * bytes, 4 * kMebibyte + 64 * bytes};
  }

  std::uint64_t steps;
  std::uint64_t memory_bytes;
  std::uint64_t output_bytes;
};

/// Immutable; any number of threads may share one.
class Template {
 public:
  /// The source must be valid UTF-8. Throws Unsupported.
  explicit Template(std::string_view source);

  /// `variables` is a dict. Throws Failure, Unsupported or LimitExceeded.
  Rendering render(const Value& variables, const Limits& limits, const Clock* clock = nullptr) const;

 private:
  std::shared_ptr<const Program> program_;
  /// By slot: the function of that name, or else undefined.
  std::vector<Value> defaults_;
};

}  // namespace tokenmill::jinja
