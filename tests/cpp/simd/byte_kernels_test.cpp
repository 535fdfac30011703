#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <string>

#include "base/json.h"
#include "simd/byte_search.h"
#include "simd/json_strings.h"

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

TEST(JsonStrings, EscapeAsThePlainWriterDoesAndUnescapeBack) {
  std::mt19937 rng(2);
  for (const Isa isa : available_isas()) {
    const JsonStrings& kernels = json_strings(isa);
    for (int round = 0; round < 2000; ++round) {
      const std::string text = random_text(rng);
      std::string json = Json(text).dump().substr(1);
      std::string out(text.size() * kMostEscapedBytes + kJsonPadding, '?');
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

}  // namespace
}  // namespace tokenmill::simd
