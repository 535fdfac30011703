#include "unicode/normal_forms.h"

#include <algorithm>
#include <array>

#include "base/utf8.h"
#include "simd/byte_classes.h"
#include "simd/lead_bytes.h"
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

/// Finds the characters that need a closer look.
class QuickCheck {
 public:
  explicit QuickCheck(Form form) {
    for (char32_t c = 0; c < traits_.size();) {
      const Properties p = properties(c);
      const std::uint8_t trait = may_change(p, form) ? kMayChange : p.combining_class() != 0 ? kNoStarter : 0;
      for (const auto end = std::min<char32_t>(end_of_run(c), traits_.size()); c < end; ++c) {
        traits_[c] = trait;
        char bytes[4];
        if (trait != 0 && utf8::encode(c, bytes) != 0) suspect_leads_.add(bytes[0]);
      }
    }
    for (const char lead : std::string_view("\xF0\xF1\xF2\xF3\xF4")) suspect_leads_.add(lead);
  }

  /// The first character from `at` on that may change, or that is no starter and follows another such.
  /// It may also stop too soon.
  std::size_t next_suspect(std::string_view text, std::size_t at) const {
    static constexpr auto kAnyByte = simd::ByteSet::range(0, 0xFF);
    while ((at = simd::find_pair(text, at, suspect_leads_, kAnyByte)) + 64 + 3 < text.size()) {
      // Where one suspect is, more are near. A block's characters are taken without a branch for each.
      std::uint8_t last = at == 0 ? 0 : trait_at(&text[utf8::previous(text, at)]);
      for (std::uint64_t leads = simd::lead_bytes(&text[at]); leads != 0; leads &= leads - 1) {
        const std::size_t place = at + __builtin_ctzll(leads);
        const std::uint8_t trait = trait_at(&text[place]);
        if ((trait & (last | kMayChange)) != 0) return place;
        last = trait;
      }
      at += 64;
    }
    return at;
  }

 private:
  static constexpr std::uint8_t kMayChange = 1;
  static constexpr std::uint8_t kNoStarter = 2;

  std::uint8_t trait_at(const char* start) const {
    const char32_t c = utf8::decode(start).value;
    return c < traits_.size() ? traits_[c] : kMayChange | kNoStarter;
  }

  /// The first bytes of all characters that have a trait.
  simd::ByteSet suspect_leads_;
  std::array<std::uint8_t, 0x10000> traits_{};
};

template <Form kForm>
const QuickCheck& quick_check() {
  static const QuickCheck check(kForm);
  return check;
}

const QuickCheck& quick_check(Form form) {
  if (composes(form)) return form == Form::nfc ? quick_check<Form::nfc>() : quick_check<Form::nfkc>();
  return form == Form::nfd ? quick_check<Form::nfd>() : quick_check<Form::nfkd>();
}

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
  const QuickCheck& quick = quick_check(form);
  const auto properties_at = [&](std::size_t at) { return properties(utf8::decode(&text[at]).value); };
  for (std::size_t at = from; (at = quick.next_suspect(text, at)) < text.size();) {
    const Properties p = properties_at(at);
    std::size_t end = at + utf8::decode(&text[at]).size;
    const bool is_misplaced = p.combining_class() != 0 && at != from &&
                              p.combining_class() < properties_at(utf8::previous(text, at)).combining_class();
    if (!may_change(p, form) && !is_misplaced) {
      at = end;
      continue;
    }
    // Back to the starter that it may join.
    std::size_t begin = at;
    while (begin > from && (begin == at || properties_at(begin).combining_class() != 0))
      begin = utf8::previous(text, begin);
    while (end < text.size() && !is_boundary(properties_at(end), form)) end += utf8::decode(&text[end]).size;
    return {begin, end};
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
