#include "unicode/normal_forms.h"

#include <algorithm>

#include "base/utf8.h"
#include "simd/byte_classes.h"
#include "unicode/mappings.h"
#include "unicode/properties.h"

namespace tokenmill::unicode {
namespace {

// Hangul syllables decompose by arithmetic (The Unicode Standard, section 3.12).
constexpr char32_t kSyllables = 0xAC00;
constexpr char32_t kLeads = 0x1100;
constexpr char32_t kVowels = 0x1161;
constexpr char32_t kTrails = 0x11A7;
constexpr char32_t kLeadCount = 19;
constexpr char32_t kVowelCount = 21;
constexpr char32_t kTrailCount = 28;

bool is_syllable(char32_t c) { return c - kSyllables < kLeadCount * kVowelCount * kTrailCount; }
bool composes(Form form) { return form == Form::nfc || form == Form::nfkc; }
unsigned combining_class(const NormalChar& c) { return properties(c.value).combining_class(); }

bool may_change(Properties p, Form form) {
  constexpr Flag kChanges[] = {Flag::changes_in_nfd, Flag::changes_in_nfkd, Flag::changes_in_nfc,
                               Flag::changes_in_nfkc};
  return p.has(kChanges[static_cast<int>(form)]) || (composes(form) && p.has(Flag::composes_backward));
}

bool is_boundary(Properties p, Form form) { return p.combining_class() == 0 && !may_change(p, form); }

void decompose(char32_t c, bool compatible, std::vector<NormalChar>& out) {
  if (is_syllable(c)) {
    const char32_t index = c - kSyllables;
    out.push_back({kLeads + index / kTrailCount / kVowelCount, 1});
    out.push_back({kVowels + index / kTrailCount % kVowelCount, 0});
    if (index % kTrailCount != 0) out.push_back({kTrails + index % kTrailCount, 0});
  } else if (has(c, compatible ? Flag::changes_in_nfkd : Flag::changes_in_nfd)) {
    const std::u32string_view parts = decomposition(c, compatible);
    for (std::size_t i = 0; i < parts.size(); ++i) out.push_back({parts[i], i == 0 ? 1U : 0U});
  } else {
    out.push_back({c, 1});
  }
}

void order_marks(std::vector<NormalChar>& chars) {
  const auto is_starter = [](const NormalChar& c) { return combining_class(c) == 0; };
  for (auto at = chars.begin(); at != chars.end();) {
    const auto marks = std::find_if_not(at, chars.end(), is_starter);
    at = std::find_if(marks, chars.end(), is_starter);
    if (at - marks > 1) std::ranges::stable_sort(marks, at, {}, combining_class);
  }
}

char32_t compose_pair(char32_t first, char32_t second) {
  if (first - kLeads < kLeadCount && second - kVowels < kVowelCount) {
    return kSyllables + ((first - kLeads) * kVowelCount + second - kVowels) * kTrailCount;
  }
  if (is_syllable(first) && (first - kSyllables) % kTrailCount == 0 &&
      second - kTrails - 1 < kTrailCount - 1) {
    return first + second - kTrails;
  }
  return composition(first, second);
}

void compose(std::vector<NormalChar>& chars) {
  std::size_t kept = 0;
  NormalChar* starter = nullptr;
  for (const NormalChar c : chars) {
    const Properties p = properties(c.value);
    if (starter != nullptr && p.has(Flag::composes_backward)) {
      const NormalChar& last = chars[kept - 1];
      const bool blocked = &last != starter && combining_class(last) >= p.combining_class();
      if (const char32_t composite = blocked ? 0 : compose_pair(starter->value, c.value)) {
        *starter = {composite, starter->consumed + c.consumed};
        continue;
      }
    }
    if (p.combining_class() == 0) starter = &chars[kept];
    chars[kept++] = c;
  }
  chars.resize(kept);
}

}  // namespace

Stretch next_unstable(std::string_view text, std::size_t from, Form form) {
  static constexpr auto kLeadBytes = simd::ByteSet::range(0xC2, 0xF4);
  static constexpr auto kAnyByte = simd::ByteSet::range(0, 0xFF);
  std::size_t boundary = from;
  unsigned last_class = 0;
  for (std::size_t at = from; at < text.size();) {
    if (static_cast<unsigned char>(text[at]) < 0x80) {
      at = simd::find_pair(text, at, kLeadBytes, kAnyByte);
      boundary = at - 1;
      last_class = 0;
      continue;
    }
    const utf8::Char c = utf8::decode(&text[at]);
    const Properties p = properties(c.value);
    if (may_change(p, form) || (p.combining_class() != 0 && p.combining_class() < last_class)) {
      std::size_t end = at + c.size;
      while (end < text.size()) {
        const utf8::Char next = utf8::decode(&text[end]);
        if (is_boundary(properties(next.value), form)) break;
        end += next.size;
      }
      return {boundary, end};
    }
    last_class = p.combining_class();
    if (last_class == 0) boundary = at;
    at += c.size;
  }
  return {text.size(), text.size()};
}

void normalize(std::string_view text, Form form, std::vector<NormalChar>& out) {
  out.clear();
  for (std::size_t at = 0; at < text.size();) {
    const utf8::Char c = utf8::decode(&text[at]);
    decompose(c.value, form == Form::nfkd || form == Form::nfkc, out);
    at += c.size;
  }
  order_marks(out);
  if (composes(form)) compose(out);
}

}  // namespace tokenmill::unicode
