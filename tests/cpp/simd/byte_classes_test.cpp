#include "simd/byte_classes.h"

#include <gtest/gtest.h>

#include <random>
#include <string>

namespace tokenmill::simd {
namespace {

std::string random_bytes(std::mt19937& rng, std::size_t size, unsigned limit) {
  std::string bytes(size, 0);
  for (char& byte : bytes) byte = static_cast<char>(rng() % limit);
  return bytes;
}

TEST(ByteClasses, MasksMarkTheMembersOfEachSet) {
  std::mt19937 rng(1);
  for (const Isa isa : available_isas()) {
    for (int round = 0; round < 50; ++round) {
      const std::string members[] = {random_bytes(rng, 20, 128), random_bytes(rng, 90, 256)};
      const ByteSet sets[] = {ByteSet::of(members[0]), ByteSet::of(members[1])};
      const std::string text = random_bytes(rng, 128, 256);
      std::uint64_t masks[6];
      byte_class_kernels(isa).build_masks(text.data(), 2, std::span(sets), masks);
      for (std::size_t at = 0; at < text.size(); ++at) {
        for (std::size_t set = 0; set < 3; ++set) {
          const bool expected = set == 2 ? (text[at] & 0x80) != 0 : members[set].find(text[at]) != text.npos;
          ASSERT_EQ((masks[at / 64 * 3 + set] >> at % 64 & 1) != 0, expected) << name_of(isa);
        }
      }
    }
  }
}

TEST(ByteClasses, BitsExpandToTheirPositions) {
  std::mt19937_64 rng(2);
  for (const Isa isa : available_isas()) {
    const std::vector<std::uint64_t> words{0, rng(), ~std::uint64_t{0}, 0, rng() >> 40, 1, rng()};
    std::vector<std::uint16_t> expected;
    for (std::size_t at = 0; at < words.size() * 64; ++at) {
      if ((words[at / 64] >> at % 64 & 1) != 0) expected.push_back(at);
    }
    std::vector<std::uint16_t> positions(expected.size() + 32);
    positions.resize(byte_class_kernels(isa).expand_bits(words.data(), words.size(), positions.data()));
    EXPECT_EQ(positions, expected) << name_of(isa);
  }
}

TEST(ByteClasses, PairsAreFoundAtEveryPlace) {
  const ByteSet first = ByteSet::of("<\xE2");
  const ByteSet second = ByteSet::of("|");
  for (const Isa isa : available_isas()) {
    for (std::size_t size = 1; size < 100; ++size) {
      for (std::size_t at = 0; at < size; ++at) {
        std::string text(size, '.');
        if (at > 2) text.replace(at - 3, 3, "|<.");
        text[at] = at % 2 == 0 ? '<' : '\xE2';
        if (at + 1 < size) text[at + 1] = '|';
        const auto find = byte_class_kernels(isa).find_pair;
        ASSERT_EQ(find(text, at / 2, first, second), at) << name_of(isa);
        ASSERT_EQ(find(text, at + 1, first, second), size) << name_of(isa);
      }
    }
  }
}

}  // namespace
}  // namespace tokenmill::simd
