#include "tokenizer/models/junctions.h"

#include "base/utf8.h"

namespace tokenmill {

Junctions::Junctions(const ModelSpec& model)
    : merges_(model.merges), ends_(model.vocabulary.id_limit()), joined_(kAsciiPairs + (1 << kHashBits)) {
  model.vocabulary.for_each([&](std::string_view token, TokenId id) {
    if (token.empty()) return;
    ends_[id] = {utf8::decode(token.data()).value,
                 utf8::decode(&token[utf8::previous(token, token.size())]).value};
  });
  for (const Merge& merge : merges_)
    joined_[index_of(ends_[merge.left].last, ends_[merge.right].first)] = true;
}

simd::ByteSet Junctions::bytes_joined_to(char32_t right) const {
  simd::ByteSet bytes;
  for (const Merge& merge : merges_) {
    if (ends_[merge.right].first != right) continue;
    char left[4];
    bytes.add(left[utf8::encode(ends_[merge.left].last, left) - 1]);
  }
  return bytes;
}

}  // namespace tokenmill
