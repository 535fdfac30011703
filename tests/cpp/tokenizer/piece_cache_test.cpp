#include "tokenizer/cache/piece_cache.h"

#include <gtest/gtest.h>

#include <atomic>
#include <string>

#include "base/threads.h"

namespace tokenmill {
namespace {

class PieceCacheTest : public testing::Test {
 protected:
  void TearDown() override { PieceCache::set_budget(PieceCache::kDefaultBudget); }

  /// Words of 1 to 30 bytes whose ids are their bytes, so that every kind of entry occurs.
  void expect_word(const PieceCache& cache, std::size_t number) {
    const std::string word = std::to_string(number) + std::string(number % 24, '\0');
    Buffer<TokenId> ids;
    cache.encode(word, ids, [&](std::string_view piece, Buffer<TokenId>& out) {
      ++misses_;
      for (const char byte : piece) out.push_back(byte);
    });
    ASSERT_EQ(std::string(ids.begin(), ids.end()), word);
  }

  std::atomic<std::size_t> misses_ = 0;
};

TEST_F(PieceCacheTest, KeepsWhatItSawWhileItGrows) {
  const PieceCache cache;
  for (int pass = 0; pass < 3; ++pass) {
    misses_ = 0;
    for (std::size_t number = 0; number < 20'000; ++number) expect_word(cache, number);
  }
  EXPECT_EQ(misses_, 0U);
}

TEST_F(PieceCacheTest, UniqueWordsOnManyThreadsLevelOffAtOneBudget) {
  constexpr std::size_t kBudget = 2 << 20;
  PieceCache::set_budget(kBudget);
  const PieceCache caches[2];
  parallel_for(200, 4, [&](std::size_t task) {
    for (std::size_t i = 0; i < 1000; ++i) expect_word(caches[task % 2], task / 4 * 1000 + i);
  });
  // Lets go of a replaced table that this thread may still hold.
  expect_word(caches[0], 0);
  EXPECT_LE(PieceTable::total_bytes(), 2 * kBudget);
  EXPECT_GT(PieceTable::total_bytes(), kBudget / 4);
}

TEST_F(PieceCacheTest, ABudgetOfZeroTurnsItOff) {
  PieceCache::set_budget(0);
  const PieceCache cache;
  for (int i = 0; i < 5; ++i) expect_word(cache, 7);
  EXPECT_EQ(misses_, 5U);
}

}  // namespace
}  // namespace tokenmill
