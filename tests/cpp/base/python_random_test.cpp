#include "base/python_random.h"

#include <gtest/gtest.h>

#include <vector>

namespace tokenmill {
namespace {

TEST(PythonRandom, DrawsAsRandintDoes) {
  const struct {
    const char* why;
    std::vector<std::uint32_t> seed;
    std::uint64_t count;
    std::vector<std::uint64_t> expected;
  } cases[] = {
      {"a power of two", {0}, 8, {6, 6, 0, 4, 7, 6}},
      {"no words stand for 0", {}, 356317, {201979, 220500, 21225, 135746, 268055, 254766}},
      {"zeros at the top do not count", {42, 0}, 100, {81, 14, 3, 94, 35, 31}},
      {"a seed of two words", {5, 1}, 1000, {161, 497, 289, 911, 618, 855}},
      {"32 bits", {1}, 4294967295, {577090037, 2444712010}},
      {"more than 32 bits", {1}, 1000000000000, {623347347957, 884107995871}},
      {"64 bits", {1}, 9223372036854775808U, {1164115433906158532, 2175216119781798972}},
  };
  for (const auto& [why, seed, count, expected] : cases) {
    PythonRandom random(seed);
    for (const std::uint64_t value : expected) EXPECT_EQ(random.below(count), value) << why;
  }
}

}  // namespace
}  // namespace tokenmill
