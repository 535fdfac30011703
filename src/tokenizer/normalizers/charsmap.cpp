#include "tokenizer/normalizers/charsmap.h"

#include <cstring>

#include "base/utf8.h"
#include "tokenmill/error.h"

namespace tokenmill {
namespace {

constexpr std::uint32_t kIsValue = 1U << 31;

std::uint32_t children_of(std::uint32_t unit) { return unit >> 10 << ((unit & 0x200) != 0 ? 8 : 0); }
bool ends_rule(std::uint32_t unit) { return (unit & 0x100) != 0; }

[[noreturn]] void fail() { throw TokenizerError("the precompiled character map is damaged"); }

}  // namespace

Charsmap::Charsmap(std::string_view compiled) {
  std::uint32_t trie_bytes = 0;
  if (compiled.size() < sizeof trie_bytes) fail();
  std::memcpy(&trie_bytes, compiled.data(), sizeof trie_bytes);
  compiled.remove_prefix(sizeof trie_bytes);
  if (trie_bytes == 0 || trie_bytes % 4 != 0 || trie_bytes > compiled.size()) fail();
  units_.resize(trie_bytes / 4);
  std::memcpy(units_.data(), compiled.data(), trie_bytes);
  replacements_ = compiled.substr(trie_bytes);
  if (!utf8::is_valid(replacements_)) fail();
}

template <bool kLongest>
std::optional<Charsmap::Rule> Charsmap::find(std::string_view text) const {
  std::optional<Rule> rule;
  std::uint32_t at = children_of(units_[0]);
  for (std::size_t size = 0; size < text.size();) {
    const auto byte = static_cast<unsigned char>(text[size++]);
    at ^= byte;
    if (byte == 0 || at >= units_.size() || (units_[at] & (kIsValue | 0xFF)) != byte) break;
    const std::uint32_t unit = units_[at];
    at ^= children_of(unit);
    if (!ends_rule(unit)) continue;
    if (at >= units_.size()) fail();
    const std::uint32_t offset = units_[at] & ~kIsValue;
    if (offset > replacements_.size() || utf8::is_continuation(replacements_[offset])) fail();
    rule = {size, replacements_.c_str() + offset};
    if (!kLongest) break;
    if (size < text.size() && utf8::is_continuation(text[size])) fail();
  }
  return rule;
}

std::optional<std::string_view> Charsmap::shortest(std::string_view text) const {
  const std::optional<Rule> rule = find<false>(text);
  return rule ? std::optional(rule->content) : std::nullopt;
}

std::optional<Charsmap::Rule> Charsmap::longest(std::string_view text) const { return find<true>(text); }

}  // namespace tokenmill
