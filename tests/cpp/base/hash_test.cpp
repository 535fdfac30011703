#include "base/hash.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "base/hash_part.h"

namespace tokenmill {
namespace {

TEST(Hasher, GivesXxh3OfTheWholeFromPartsThatWerePreparedApart) {
  std::mt19937 rng(1);
  for (int round = 0; round < 500; ++round) {
    Hasher hasher;
    std::string all;
    for (auto parts = 1 + rng() % 5; parts > 0; --parts) {
      // The edges of stripes, of the state's buffer and of blocks are the cases.
      std::string bytes(rng() % 2 == 0 ? rng() % 6000 : rng() % 24 * 256 + rng() % 3, '\0');
      std::ranges::generate(bytes, std::ref(rng));
      HashPart part;
      part.prepare(bytes, all.size());
      rng() % 4 == 0 ? hasher.update(bytes) : hasher.update(part);
      all += bytes;
      ASSERT_EQ(hasher.hex(), hash128(all)) << "round " << round;
    }
  }
}

}  // namespace
}  // namespace tokenmill
