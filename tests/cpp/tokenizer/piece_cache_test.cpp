#include "tokenizer/cache/piece_cache.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <deque>
#include <random>
#include <string>

#include "base/threads.h"
#include "tokenizer/cache/piece_stream.h"

namespace tokenmill {
namespace {

class PieceCacheTest : public testing::Test {
 protected:
  void TearDown() override { PieceCache::set_budget(PieceCache::kDefaultBudget); }

  /// Words of 1 to 30 bytes whose ids are their bytes, so that every kind of entry occurs.
  void expect_word(const PieceCache& cache, std::size_t number) {
    const std::string word = std::to_string(number) + std::string(number % 24, '\0');
    Buffer<TokenId> ids;
    const auto miss = [&](auto pieces, Buffer<TokenId>& out, std::size_t* ends) { spell(pieces, out, ends); };
    PieceStream stream(cache, ids, miss);
    stream.add(word);
    stream.finish();
    ASSERT_EQ(std::string(ids.begin(), ids.end()), word);
  }

  void spell(std::span<const std::string_view> pieces, Buffer<TokenId>& ids, std::size_t* ends) {
    misses_ += pieces.size();
    for (const std::string_view piece : pieces) {
      for (const char byte : piece) {
        if (byte != '-') ids.push_back(byte);
      }
      *ends++ = ids.size();
    }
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

TEST_F(PieceCacheTest, AStreamKeepsPiecesIdsAndMarksInOrder) {
  std::mt19937 random(1);
  const PieceCache cache;
  const auto miss = [&](auto pieces, Buffer<TokenId>& out, std::size_t* ends) { spell(pieces, out, ends); };
  for (int round = 0; round < 200; ++round) {
    Buffer<TokenId> ids;
    PieceStream stream(cache, ids, miss);
    std::string expected;
    std::deque<std::size_t> marks;
    std::deque<std::size_t> expected_marks;
    for (std::size_t steps = random() % 3000; steps > 0; --steps) {
      const std::size_t choice = random() % 1000;
      if (choice < 50) {
        stream.mark(marks.emplace_back());
        expected_marks.push_back(expected.size());
      } else if (choice < 100) {
        stream.add_id('!');
        expected += '!';
      } else if (choice > 995) {
        Window window{};
        for (window.piece_count = 0; window.size < random() % 100'000; ++window.piece_count) {
          std::string piece(1 + random() % (random() % 9 == 0 ? 30 : 3), '-');
          piece[random() % piece.size()] = "-ab"[random() % 3];
          if (window.size + piece.size() > Window::kCapacity) break;
          window.size += piece.copy(window.bytes + window.size, piece.size());
          window.bounds[window.piece_count + 1] = window.size;
        }
        stream.add(window);
        std::ranges::remove_copy(window.text(), std::back_inserter(expected), '-');
      } else {
        // Dashes give no ids.
        std::string piece(choice == 100 ? 5000 : 1 + random() % (choice < 300 ? 200 : 4), '-');
        for (std::size_t i = 0; i < piece.size(); i += 1 + i) piece[i] = "-abcdefgh"[random() % 9];
        stream.add(piece);
        std::ranges::remove_copy(piece, std::back_inserter(expected), '-');
      }
    }
    stream.finish();
    ASSERT_EQ(std::string(ids.begin(), ids.end()), expected);
    ASSERT_EQ(marks, expected_marks);
  }
}

TEST_F(PieceCacheTest, ABudgetOfZeroTurnsItOff) {
  PieceCache::set_budget(0);
  const PieceCache cache;
  for (int i = 0; i < 5; ++i) expect_word(cache, 7);
  EXPECT_EQ(misses_, 5U);
}

}  // namespace
}  // namespace tokenmill
