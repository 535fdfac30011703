#include "tokenizer/models/junctions.h"

#include <algorithm>

#include "base/utf8.h"

namespace tokenmill {

Junctions::Junctions(const ModelSpec& model) {
  struct Ends {
    char32_t first = 0;
    char32_t last = 0;
  };
  std::vector<Ends> ends(model.vocabulary.id_limit());
  model.vocabulary.for_each([&](std::string_view token, TokenId id) {
    if (token.empty()) return;
    ends[id] = {utf8::decode(token.data()).value,
                utf8::decode(&token[utf8::previous(token, token.size())]).value};
  });
  std::vector<std::uint64_t>& joined = joined_.edit();
  std::vector<std::uint64_t>& pairs = pairs_.edit();
  joined.resize((kAsciiPairs + (1 << kHashBits)) / 64);
  // Most merges repeat a pair, and this spares their sorting.
  std::vector<std::uint64_t> recent(1 << 16, ~std::uint64_t{0});
  for (const Merge& merge : model.merges) {
    const char32_t left = ends[merge.left].last;
    const char32_t right = ends[merge.right].first;
    const std::size_t index = index_of(left, right);
    joined[index / 64] |= std::uint64_t{1} << index % 64;
    const std::uint64_t pair = std::uint64_t{right} << 32 | left;
    if (std::exchange(recent[index % recent.size()], pair) != pair) pairs.push_back(pair);
  }
  std::ranges::sort(pairs);
  pairs.erase(std::ranges::unique(pairs).begin(), pairs.end());
}

simd::ByteSet Junctions::bytes_joined_to(char32_t right) const {
  simd::ByteSet bytes;
  const auto right_of = [](std::uint64_t pair) { return static_cast<char32_t>(pair >> 32); };
  for (const std::uint64_t pair : std::ranges::equal_range(pairs_, right, {}, right_of)) {
    char left[4];
    bytes.add(left[utf8::encode(static_cast<char32_t>(pair), left) - 1]);
  }
  return bytes;
}

}  // namespace tokenmill
