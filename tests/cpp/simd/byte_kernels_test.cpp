#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>
#include <functional>
#include <random>
#include <string>
#include <vector>

#include "base/json.h"
#include "simd/byte_search.h"
#include "simd/integers.h"
#include "simd/json_strings.h"
#include "simd/piece_keys.h"

namespace tokenmill::simd {
namespace {

std::string random_text(std::mt19937& rng) {
  const std::string parts[] = {"a",  "some plain words",  "\"", "\\", "\n", "\x01", "\x7F", "é",
                               "🙂", std::string(40, 'x')};
  std::string text;
  for (auto count = rng() % 12; count > 0; --count) text += parts[rng() % std::size(parts)];
  return text;
}

TEST(ByteSearch, AgreesWithTheStandardLibrary) {
  std::mt19937 rng(1);
  for (const Isa isa : available_isas()) {
    for (int round = 0; round < 2000; ++round) {
      const std::string text = random_text(rng);
      ASSERT_EQ(byte_search(isa).find_either(text, '"', '\n'),
                std::min(text.find_first_of("\"\n"), text.size()));
      ASSERT_EQ(byte_search(isa).count(text, 'x'), std::ranges::count(text, 'x')) << name_of(isa);
    }
  }
}

TEST(Integers, AgreeWithTheStandardLibraryAtEveryLength) {
  std::mt19937 rng(3);
  for (const Isa isa : available_isas()) {
    const Integers& kernels = integers(isa);
    for (std::size_t size = 1; size < 100; ++size) {
      std::vector<std::uint16_t> narrow(size);
      std::vector<std::int32_t> wide(size);
      std::ranges::generate(narrow, std::ref(rng));
      std::ranges::generate(wide, std::ref(rng));
      std::vector<std::int64_t> out(size);
      kernels.widen_uint16(narrow, out.data());
      ASSERT_TRUE(std::ranges::equal(out, narrow));
      kernels.widen_int32(wide, out.data());
      ASSERT_TRUE(std::ranges::equal(out, wide));
      ASSERT_EQ(kernels.max_uint16(narrow), std::ranges::max(narrow));

      std::vector<std::uint32_t> bits(wide.begin(), wide.end());
      const std::uint32_t max = std::ranges::max(bits);
      const std::uint32_t second = kernels.max_uint32(bits, max);
      std::ranges::replace(bits, max, 0U);
      ASSERT_EQ(second, std::ranges::max(bits));

      kernels.count_up(out);
      for (std::size_t i = 0; i < size; ++i) ASSERT_EQ(out[i], i);
      kernels.fill_int64(out, -7);
      kernels.fill_int32(wide, -7);
      ASSERT_EQ(std::ranges::count(out, -7) + std::ranges::count(wide, -7), 2 * size);
    }
  }
}

TEST(JsonStrings, EscapeAsThePlainWriterDoesAndUnescapeBack) {
  std::mt19937 rng(2);
  for (const Isa isa : available_isas()) {
    const JsonStrings& kernels = json_strings(isa);
    for (int round = 0; round < 2000; ++round) {
      const std::string text = random_text(rng);
      std::string json = Json(text).dump().substr(1);
      std::string out(text.size() * kMaxEscapedBytes + kJsonPadding, '?');
      ASSERT_EQ(std::string(out.data(), kernels.escape(text, out.data())) + '"', json) << name_of(isa);

      const std::size_t closing = json.size() - 1;
      json.append(kJsonPadding, '\0');
      ASSERT_EQ(kernels.find_special(json.data()), &json[json.find_first_of("\"\\")]) << name_of(isa);
      const Unescaped result = kernels.unescape(json.data(), out.data());
      ASSERT_EQ(result.stop, &json[closing]) << name_of(isa);
      ASSERT_EQ(std::string(out.data(), result.out_end), text) << name_of(isa);
    }
  }
}

TEST(JsonStrings, StopAtTheSameFault) {
  std::mt19937 rng(3);
  const std::string parts[] = {"a",    "é",       "\\\\",    "\\n",     "\\/",
                               "\\\"", "\\u00e9", "\\ud83d", "\\ude42", "plain words"};
  const std::string faults[] = {"\"", "\\", "\\x", "\\é", "\\u12", "\t", "\\\n", ""};
  for (int round = 0; round < 20'000; ++round) {
    std::string json;
    for (auto count = rng() % 80; count > 0; --count) json += parts[rng() % (round % std::size(parts) + 1)];
    json.append(faults[rng() % std::size(faults)]).append(rng() % 2 == 0 ? "" : "\\n rest\"");
    json.append(1 + kJsonPadding, '\0');
    const auto run = [&](Isa isa) {
      std::string out(json.size(), '?');
      const Unescaped result = json_strings(isa).unescape(json.data(), out.data());
      return std::tuple(result.stop - json.data(), std::string(out.data(), result.out_end),
                        result.lone_surrogate);
    };
    for (const Isa isa : available_isas()) ASSERT_EQ(run(isa), run(Isa::portable)) << name_of(isa) << json;
  }
}

TEST(PieceKeys, HoldEachPieceAndItsSize) {
  std::mt19937 rng(4);
  for (int round = 0; round < 2000; ++round) {
    std::vector<std::uint16_t> bounds{static_cast<std::uint16_t>(rng() % 50)};
    const std::size_t count = 1 + rng() % 40;
    while (bounds.size() <= count) bounds.push_back(bounds.back() + 1 + rng() % (rng() % 30 == 0 ? 600 : 17));
    std::string text(bounds.back() + 128, '\0');
    std::ranges::generate(text, std::ref(rng));
    for (const Isa isa : available_isas()) {
      std::vector<std::uint64_t> lows(count + kKeyPadding), highs(lows.size());
      std::vector<std::uint32_t> homes(lows.size());
      std::vector<std::uint16_t> too_long(lows.size()), expected_long;
      too_long.resize(key_maker(isa)(text.data(), bounds.data(), count, 44,
                                     {lows.data(), highs.data(), homes.data(), too_long.data()}));
      for (std::size_t i = 0; i < count; ++i) {
        const std::size_t size = bounds[i + 1] - bounds[i];
        if (size > kMaxKeyBytes) {
          expected_long.push_back(i);
          continue;
        }
        std::uint64_t key[2] = {0, size << 56};
        std::memcpy(key, &text[bounds[i]], size);
        ASSERT_EQ(std::tuple(lows[i], highs[i], homes[i]),
                  std::tuple(key[0], key[1], hash_of_key(key[0], key[1]) >> 44))
            << name_of(isa);
      }
      ASSERT_EQ(too_long, expected_long) << name_of(isa);
    }
  }
}

}  // namespace
}  // namespace tokenmill::simd
