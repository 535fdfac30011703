#include "calibration/selection.h"

#include <fmt/format.h>

#include <array>
#include <stdexcept>

#include "base/text.h"
#include "base/utf8.h"

namespace tokenmill::calibration {
namespace {

/// A set may become one row of a dataset, whose index counts in 32 bits.
constexpr std::uint64_t kMaxTokens = INT32_MAX;
/// Each has an entry in the manifest.
constexpr std::uint64_t kMaxWindows = 1'000'000;

/// A number or, if JSON readers would round it, hexadecimal digits.
Json seed_to_json(Seed seed) {
  while (!seed.empty() && seed.back() == 0) seed.pop_back();
  seed.resize(std::max<std::size_t>(seed.size(), 2));
  if (seed.size() == 2 && seed[1] <= INT32_MAX) return std::uint64_t{seed[1]} << 32 | seed[0];
  std::string digits = "0x";
  for (auto word = seed.rbegin(); word != seed.rend(); ++word) digits += fmt::format("{:08x}", *word);
  return digits;
}

}  // namespace

std::string_view name_of(Method method) {
  constexpr std::array<std::string_view, 3> kNames{"stream", "documents", "whole"};
  return kNames.at(static_cast<std::size_t>(method));
}

void Selection::check() const {
  if (length == 0) throw std::invalid_argument("the length of a sample must be 1 or more");
  if (!utf8::is_valid(join)) throw std::invalid_argument("the text between documents is not UTF-8");
  const std::uint64_t drawn = method == Method::whole ? 1 : windows;
  if (drawn <= kMaxWindows && drawn <= kMaxTokens / length) return;
  throw std::invalid_argument(fmt::format("{} of {} pass the limit of {} windows and {} tokens in a set",
                                          count_of(drawn, "window"), count_of(length, "token"),
                                          with_commas(kMaxWindows), with_commas(kMaxTokens)));
}

Json Selection::to_json() const {
  Json json = Json::object({{"method", name_of(method)}, {"length", length}});
  if (windows != 0) json.set(method == Method::whole ? "most_windows" : "windows", windows);
  if (method != Method::whole) json.set("seed", seed_to_json(seed));
  if (method == Method::documents) {
    json.set("strict", strict);
  } else {
    json.set("join", join);
  }
  if (first_rows != 0) json.set("first_rows", first_rows);
  return json;
}

}  // namespace tokenmill::calibration
