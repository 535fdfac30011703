#include "unicode/properties.h"

#include <algorithm>
#include <array>
#include <span>

namespace tokenmill::unicode {
namespace {

struct Run {
  char32_t first;
  std::uint32_t value;
};

#include "unicode/generated/properties.inc"

const Run* run_after(std::span<const Run> runs, char32_t c) {
  return std::to_address(std::ranges::upper_bound(runs, c, {}, &Run::first));
}

// An index covers the planes that real text uses (the second holds emoji); the rest are searched.
constexpr char32_t kIndexedLimit = 0x20000;
constexpr unsigned kBlockBits = 4;

// For each block of 16 code points, the run that holds its first one.
constexpr auto kFirstRuns = [] {
  std::array<std::uint16_t, (kIndexedLimit >> kBlockBits)> first_runs{};
  std::uint16_t run = 0;
  for (char32_t block = 0; block < first_runs.size(); ++block) {
    while (kPropertyRuns[run + 1].first <= block << kBlockBits) ++run;
    first_runs[block] = run;
  }
  return first_runs;
}();

std::uint32_t search(char32_t c) {
  if (c >= kIndexedLimit) return run_after(kPropertyRuns, c)[-1].value;
  const Run* run = &kPropertyRuns[kFirstRuns[c >> kBlockBits]];
  while (run[1].first <= c) ++run;
  return run->value;
}

// The alphabets below U+1000 change properties at almost every code point, so they get a direct table.
constexpr auto kDirect = [] {
  std::array<std::uint32_t, 0x1000> values{};
  const Run* run = kPropertyRuns;
  for (char32_t c = 0; c < values.size(); ++c) {
    if (run[1].first <= c) ++run;
    values[c] = run->value;
  }
  return values;
}();

}  // namespace

Properties properties(char32_t c) { return {c < kDirect.size() ? kDirect[c] : search(c)}; }

char32_t end_of_run(char32_t c) {
  const Run* next = run_after(kPropertyRuns, c);
  return next == std::end(kPropertyRuns) ? kCodePointLimit : next->first;
}

unsigned script_group(char32_t c) { return run_after(kScriptRuns, c)[-1].value; }

}  // namespace tokenmill::unicode
