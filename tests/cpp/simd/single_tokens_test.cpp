#include "simd/single_tokens.h"

#include <gtest/gtest.h>

#include <map>
#include <random>
#include <string>
#include <vector>

namespace tokenmill::simd {
namespace {

/// Few letters and many zeros, so that pieces differ only in their size, or only past a key's end.
std::string random_piece(std::mt19937& rng) {
  std::string piece(1 + rng() % 18, "a\0\xF4"[rng() % 3]);
  piece[rng() % piece.size()] = "a\0b"[rng() % 3];
  return piece;
}

TEST(SingleTokens, FindWhatWasAddedAndNothingElse) {
  std::mt19937 rng(1);
  for (const std::size_t size : {2, 64, 1 << 16}) {
    std::vector<SingleTokenSlot> first(size), slots(size);
    std::map<std::string, std::uint32_t> added;
    for (std::uint32_t id = 0; id < 400; ++id) {
      const std::string piece = random_piece(rng);
      if (added.emplace(piece, id).second) add_single_token(first, piece, id);
    }
    add_single_tokens(slots, first);

    std::size_t known = 0;
    std::size_t hits = 0;
    for (int round = 0; round < 100; ++round) {
      std::string text;
      std::vector<std::uint16_t> bounds{0};
      const std::size_t count = rng() % (round % 10 == 0 ? kMaxPiecesToFind + 1 : 30);
      while (bounds.size() <= count) bounds.push_back((text += random_piece(rng)).size());
      text.append(16, 'a');
      for (const Isa isa : available_isas()) {
        std::vector<std::uint32_t> ids(count);
        std::vector<std::uint16_t> absent(count + kAbsentPadding);
        absent.resize(
            single_token_finder(isa)(slots, text.data(), bounds.data(), count, ids.data(), absent.data()));
        auto next_absent = absent.begin();
        for (std::size_t i = 0; i < count; ++i) {
          const auto entry = added.find(text.substr(bounds[i], bounds[i + 1] - bounds[i]));
          known += entry != added.end() && entry->first.size() <= kMaxSingleTokenBytes ? 1 : 0;
          if (next_absent != absent.end() && *next_absent == i) {
            ++next_absent;
            continue;
          }
          ++hits;
          ASSERT_TRUE(entry != added.end() && entry->second == ids[i]) << name_of(isa);
        }
        ASSERT_EQ(next_absent, absent.end()) << name_of(isa);
      }
    }
    // Only a taken slot keeps a piece out.
    EXPECT_GE(hits, size > 1000 ? known * 9 / 10 : 0);
  }
}

}  // namespace
}  // namespace tokenmill::simd
