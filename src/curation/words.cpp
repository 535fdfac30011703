#include "curation/words.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <vector>

#include "base/hash.h"
#include "base/scratch.h"
#include "base/utf8.h"
#include "simd/byte_classes.h"
#include "unicode/code_point_set.h"
#include "unicode/mappings.h"
#include "unicode/properties.h"

namespace tokenmill {
namespace {

constexpr std::uint64_t kNgramBase = 0x9E3779B97F4A7C15;
constexpr std::size_t kMaxShortWordBytes = 16;

/// The first three are also the weight bits of a word's hash.
enum class WordPart : std::uint8_t { letter, half, quarter, mark, ignored, gap };

struct WordCharacter {
  WordPart part;
  bool changes;
};

WordCharacter classify_for_words(char32_t c) {
  using unicode::Category;
  static const auto scripts = [](std::initializer_list<std::string_view> names) {
    unicode::CodePointSet all;
    for (const std::string_view name : names)
      all = all | unicode::CodePointSet::named(name).value_or(unicode::CodePointSet());
    return all;
  };
  // The marks that lengthen a vowel belong to no script.
  static const auto halves = scripts({"han", "hiragana", "katakana", "bopomofo", "yi"}) |
                             unicode::CodePointSet(0x30FC, 0x30FC) | unicode::CodePointSet(0xFF70, 0xFF70);
  static const auto quarters = scripts({"thai", "lao", "khmer", "myanmar"});

  const unicode::Properties properties = unicode::properties(c);
  const Category category = properties.category();
  const bool is_variation_selector = (c >= 0xFE00 && c <= 0xFE0F) || (c >= 0xE0100 && c <= 0xE01EF);
  if (is_variation_selector || (category == Category::Cf && c != 0x200B)) return {WordPart::ignored, false};
  if (category == Category::Cn || category > Category::No) return {WordPart::gap, false};
  // Decomposed, two squared would be twenty-two.
  if (category == Category::No) return {WordPart::letter, false};
  const bool changes = properties.has(unicode::Flag::has_lowercase) ||
                       properties.has(unicode::Flag::changes_in_nfkd) || c == U'ß' || c == U'ς';
  if (category != Category::Nd && quarters.contains(c)) return {WordPart::quarter, changes};
  if (halves.contains(c)) return {WordPart::half, changes};
  const bool is_mark = (category >= Category::Mn && category <= Category::Me) || c == 0xFF9E || c == 0xFF9F;
  return {is_mark ? WordPart::mark : WordPart::letter, changes};
}

std::span<const WordCharacter> common_word_characters() {
  static const auto table = [] {
    std::vector<WordCharacter> characters(0x10000);
    for (char32_t c = 0; c < characters.size(); ++c) characters[c] = classify_for_words(c);
    return characters;
  }();
  return table;
}

void append_character(char32_t c, Buffer<char>& out) {
  char* const at = out.prepare(4);
  out.commit(at + utf8::encode(c, at));
}

void append_folded(char32_t c, Buffer<char>& out) {
  if (c >= 0xAC00 && c <= 0xD7A3) {  // A Hangul syllable, which the tables leave to arithmetic.
    const char32_t index = c - 0xAC00;
    append_character(0x1100 + index / 588, out);
    append_character(0x1161 + index % 588 / 28, out);
    if (index % 28 != 0) append_character(0x11A7 + index % 28, out);
    return;
  }
  std::u32string_view parts;
  if (unicode::has(c, unicode::Flag::changes_in_nfkd)) parts = unicode::decomposition(c, true);
  for (const char32_t& part : parts.empty() ? std::u32string_view(&c, 1) : parts) {
    const std::u32string_view lower =
        unicode::has(part, unicode::Flag::has_lowercase) ? unicode::lowercase(part) : std::u32string_view();
    for (const char32_t small : lower.empty() ? std::u32string_view(&part, 1) : lower) {
      // These two do not come back from upper case.
      if (small == U'ß')
        out.append(std::string_view("ss"));
      else
        append_character(small == U'ς' ? U'σ' : small, out);
    }
  }
}

struct ShortWord {
  std::uint64_t low;
  std::uint64_t high;

  /// Reads 16 bytes, sets `bits` in them, and keeps the first `size`.
  static ShortWord load(const char* at, std::size_t size, std::uint64_t bits) {
    static constexpr auto kMasks = [] {
      std::array<std::array<std::uint64_t, 2>, kMaxShortWordBytes + 1> masks{};
      const auto ones = [](std::size_t bytes) { return bytes >= 8 ? ~0ULL : (1ULL << bytes * 8) - 1; };
      for (std::size_t i = 0; i < masks.size(); ++i) masks[i] = {ones(i), i > 8 ? ones(i - 8) : 0};
      return masks;
    }();
    ShortWord word{};
    std::memcpy(&word, at, sizeof word);
    return {(word.low | bits) & kMasks[size][0], (word.high | bits) & kMasks[size][1]};
  }

  bool is_ascii() const { return ((low | high) & 0x8080808080808080) == 0; }

  /// Each constant has a byte that UTF-8 lacks, so no factor is zero.
  std::uint64_t hash() const {
    const auto product = static_cast<__uint128_t>(low ^ 0xA0761DFE78BD642F) * (high ^ 0xE7037ED1A0B4FFDB);
    return (static_cast<std::uint64_t>(product) ^ static_cast<std::uint64_t>(product >> 64)) & ~3ULL;
  }
};

/// Finds where runs of ASCII letters, digits and bytes outside ASCII begin and end, a piece at a time.
class RunEdges {
 public:
  static constexpr std::size_t kPieceBytes = 4096;

  /// The edges in the piece at `from`, counted from there. The text's end is in the last piece.
  std::span<const std::uint16_t> find(std::string_view text, std::size_t from) {
    static const simd::ByteClassKernels& kernels = simd::byte_class_kernels(simd::active_isa());
    static constexpr std::array<simd::ByteSet, 1> kSets = {
        simd::ByteSet::of("0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz")};
    const std::string_view piece = text.substr(from, kPieceBytes);
    std::size_t blocks = piece.size() / 64;
    kernels.build_masks(piece.data(), blocks, kSets, masks_);
    if (piece.size() < kPieceBytes) {
      char last[64] = {};
      piece.copy(last, sizeof last, blocks * 64);
      kernels.build_masks(last, 1, kSets, &masks_[2 * blocks++]);
    }
    for (std::size_t i = 0; i < blocks; ++i) {
      const std::uint64_t inside = masks_[2 * i] | masks_[2 * i + 1];
      masks_[i] = inside ^ (inside << 1 | carry_);
      carry_ = inside >> 63;
    }
    return {edges_, kernels.expand_bits(masks_, blocks, edges_)};
  }

 private:
  std::uint64_t masks_[2 * kPieceBytes / 64];
  std::uint16_t edges_[kPieceBytes + 32];
  std::uint64_t carry_ = 0;
};

}  // namespace

void Words::split(std::string_view text, Spans spans) {
  hashes_.clear();
  spans_.clear();
  missing_weight_ = 0;
  keeps_spans_ = spans == Spans::yes;
  RunEdges finder;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  constexpr std::size_t kNoRun = SIZE_MAX;
  std::size_t open_run = kNoRun;
  for (std::size_t from = 0; from <= text.size(); from += RunEdges::kPieceBytes) {
    std::span<const std::uint16_t> edges = finder.find(text, from);
    if (open_run != kNoRun && !edges.empty()) {
      split_run(text, std::exchange(open_run, kNoRun), from + edges[0]);
      edges = edges.subspan(1);
    }
    if (edges.size() % 2 != 0) open_run = from + edges.back();
    const char* const piece = text.data() + from;
    const std::size_t readable = text.size() - from;
    std::uint64_t* out = hashes_.prepare(edges.size());
    for (std::size_t i = 0; i + 1 < edges.size(); i += 2) {
      const std::size_t begin = edges[i];
      const std::size_t end = edges[i + 1];
      if (end - begin <= kMaxShortWordBytes && begin + kMaxShortWordBytes <= readable) [[likely]] {
        // One bit puts letters in lower case, and digits have it already.
        const ShortWord word = ShortWord::load(piece + begin, end - begin, 0x2020202020202020);
        if (word.is_ascii()) [[likely]] {
          *out++ = word.hash();
          if (spans == Spans::yes) [[unlikely]]
            spans_.push_back({from + begin, from + end});
          continue;
        }
      }
      hashes_.commit(out);
      split_run(text, from + begin, from + end);
      out = hashes_.prepare(edges.size());
    }
    hashes_.commit(out);
  }
}

void Words::split_run(std::string_view text, std::size_t begin, std::size_t end) {
  WordPart open = WordPart::gap;
  WordSpan word{};
  const auto enter = [&](WordPart part, std::size_t at) {
    if (part == open && (part == WordPart::letter || part == WordPart::gap)) return;
    if (open != WordPart::gap) add_folded(word.begin, word.end, static_cast<unsigned>(open));
    open = part;
    word.begin = at;
  };
  std::span<const WordCharacter> common;
  for (std::size_t at = begin; at < end;) {
    if (static_cast<unsigned char>(text[at]) < 0x80) {
      enter(WordPart::letter, at);
      folded_.push_back(static_cast<char>(text[at] | 0x20));
      word.end = ++at;
      continue;
    }
    const utf8::Sequence sequence = utf8::first_sequence(text.substr(at, end - at));
    const char32_t c = sequence.valid ? utf8::decode(&text[at]).value : U' ';
    if (common.empty()) common = common_word_characters();
    const WordCharacter character = c < common.size() ? common[c] : classify_for_words(c);
    // A mark goes with whatever it follows, and so makes no word after an emoji.
    if (character.part != WordPart::mark && character.part != WordPart::ignored) enter(character.part, at);
    at += sequence.size;
    if (open == WordPart::gap || character.part == WordPart::ignored) continue;
    character.changes ? append_folded(c, folded_) : append_character(c, folded_);
    word.end = at;
  }
  enter(WordPart::gap, end);
}

void Words::add_folded(std::size_t begin, std::size_t end, unsigned weight_bits) {
  folded_.prepare(kMaxShortWordBytes);
  const std::uint64_t hash = folded_.size() <= kMaxShortWordBytes
                                 ? ShortWord::load(folded_.data(), folded_.size(), 0).hash()
                                 : hash64(folded_.view()) & ~3ULL;
  folded_.clear();
  hashes_.push_back(hash | weight_bits);
  missing_weight_ += kWordWeight - weight_of(weight_bits);
  if (keeps_spans_) spans_.push_back({begin, end});
}

void Words::split_bytes(std::string_view text) {
  spans_.clear();
  missing_weight_ = 0;
  hashes_.resize(text.size());
  std::ranges::transform(text, hashes_.begin(),
                         [](char byte) { return ShortWord{static_cast<unsigned char>(byte), 0}.hash(); });
}

void Words::ngrams(std::size_t n, Buffer<std::uint64_t>& out) const {
  out.clear();
  if (n == 0 || weight() / kWordWeight < n) return;
  const std::span<const std::uint64_t> words = hashes();
  std::uint64_t* next = out.prepare(words.size());
  Scratch<std::uint64_t> powers;
  powers->resize((missing_weight_ == 0 ? n : n * kWordWeight) + 1);
  std::uint64_t power = 1;
  for (std::uint64_t& each : *powers) each = std::exchange(power, power * kNgramBase);

  if (missing_weight_ == 0) {
    const std::uint64_t leaving = (*powers)[n];
    std::uint64_t hash = *next++ = hash_of_words(words.first(n));
    for (std::size_t end = n; end < words.size(); ++end)
      *next++ = hash = hash * kNgramBase + (words[end] - words[end - n] * leaving);
    return out.commit(next);
  }
  std::uint64_t hash = 0;
  std::size_t held = 0;
  for (std::size_t first = 0, end = 0; end < words.size(); ++end) {
    hash = hash * kNgramBase + words[end];
    for (held += weight_of(words[end]); held >= n * kWordWeight; held -= weight_of(words[first++])) {
      *next++ = hash;
      hash -= words[first] * (*powers)[end - first];
    }
  }
  out.commit(next);
}

std::size_t Words::ngram_end(std::size_t first, std::size_t n) const {
  for (std::size_t held = 0; held < n * kWordWeight;) held += weight_of(hashes_[first++]);
  return first;
}

std::uint64_t hash_of_words(std::span<const std::uint64_t> words) {
  std::uint64_t hash = 0;
  for (const std::uint64_t word : words) hash = hash * kNgramBase + word;
  return hash;
}

}  // namespace tokenmill
