#include "simd/json_strings.h"

#include <array>
#include <cstdint>

#include "base/utf8.h"
#include "simd/byte_blocks.h"

namespace tokenmill::simd {
namespace {

constexpr std::string_view kShortEscapes = "\"\\bfnrt";
constexpr std::string_view kShortEscaped = "\"\\\b\f\n\r\t";

constexpr std::array<char, 256> map_bytes(std::string_view from, std::string_view to) {
  std::array<char, 256> table{};
  for (std::size_t i = 0; i < from.size(); ++i) table[static_cast<unsigned char>(from[i])] = to[i];
  return table;
}

constexpr auto kLetterOf = map_bytes(kShortEscaped, kShortEscapes);
constexpr auto kByteOf = [] {
  auto table = map_bytes(kShortEscapes, kShortEscaped);
  table['/'] = '/';
  return table;
}();

constexpr std::string_view kHexDigits = "0123456789abcdef";
constexpr std::uint32_t kNotHex = 0x10000;
constexpr auto kHexValue = [] {
  std::array<std::uint32_t, 256> table{};
  table.fill(kNotHex);
  for (std::uint32_t i = 0; i < 16; ++i) table[static_cast<unsigned char>(kHexDigits[i])] = i;
  for (std::uint32_t i = 10; i < 16; ++i) table['A' + i - 10] = i;
  return table;
}();

/// kNotHex or more unless all four bytes are digits.
inline std::uint32_t read_hex4(const char* in) {
  const auto digit = [in](int i) { return kHexValue[static_cast<unsigned char>(in[i])]; };
  return digit(0) << 12 | digit(1) << 8 | digit(2) << 4 | digit(3);
}

inline bool at_unicode_escape(const char* in) { return in[0] == '\\' && in[1] == 'u'; }

/// Resolves a run of \u escapes, which is how json.dumps writes all non-Latin text. False at a bad one.
inline bool unescape_unicode(Unescaped& at) {
  do {
    std::uint32_t c = read_hex4(at.stop + 2);
    if (c >= kNotHex) return false;
    at.stop += 6;
    if (c - 0xD800 < 0x800) [[unlikely]] {
      const std::uint32_t low = at_unicode_escape(at.stop) ? read_hex4(at.stop + 2) : 0;
      if (c < 0xDC00 && low - 0xDC00 < 0x400) {
        c = 0x10000 + ((c - 0xD800) << 10) + (low - 0xDC00);
        at.stop += 6;
      } else {
        at.lone_surrogate = true;
      }
    }
    if (c - 0x800 < 0x10000 - 0x800) {
      const std::uint32_t bytes = 0x8080E0 | c >> 12 | (c << 2 & 0x3F00) | (c << 16 & 0x3F0000);
      std::memcpy(at.out_end, &bytes, sizeof(bytes));
      at.out_end += 3;
    } else {
      at.out_end += utf8::encode(c, at.out_end);
    }
  } while (at_unicode_escape(at.stop));
  return true;
}

inline char* escape_byte(char byte, char* out) {
  const auto value = static_cast<unsigned char>(byte);
  *out++ = '\\';
  if (kLetterOf[value] != 0) {
    *out++ = kLetterOf[value];
    return out;
  }
  for (const char c : {'u', '0', '0', kHexDigits[value >> 4], kHexDigits[value & 15]}) *out++ = c;
  return out;
}

/// Resolves the escapes at which a vector loop has stopped. False if the string ends or is malformed there.
inline bool unescape_next(Unescaped& at) {
  if (*at.stop != '\\') return false;
  if (at.stop[1] == 'u') return unescape_unicode(at);
  const char byte = kByteOf[static_cast<unsigned char>(at.stop[1])];
  if (byte == 0) return false;
  *at.out_end++ = byte;
  at.stop += 2;
  return true;
}

template <typename Block>
const char* find_special(const char* in) {
  for (;; in += Block::kSize) {
    const std::size_t plain = Block::first_json_special(in);
    if (plain != Block::kSize) return in + plain;
  }
}

template <typename Block>
Unescaped unescape(const char* in, char* out) {
  Unescaped at{in, out, false};
  while (true) {
    const std::size_t plain = Block::first_json_special(at.stop);
    Block::copy(at.stop, at.out_end);
    // A branch with a constant step lets the next load start before this block's mask is known.
    if (plain == Block::kSize) {
      at.stop += Block::kSize;
      at.out_end += Block::kSize;
      continue;
    }
    at.stop += plain;
    at.out_end += plain;
    if (!unescape_next(at)) return at;
  }
}

template <typename Block>
char* escape(std::string_view text, char* out) {
  const char* in = text.data();
  const char* const end = in + text.size();
  while (static_cast<std::size_t>(end - in) >= Block::kSize) {
    const std::size_t plain = Block::first_json_special(in);
    Block::copy(in, out);
    if (plain == Block::kSize) {
      in += Block::kSize;
      out += Block::kSize;
    } else {
      out = escape_byte(in[plain], out + plain);
      in += plain + 1;
    }
  }
  for (; in != end; ++in) {
    if (*in == '"' || *in == '\\' || static_cast<unsigned char>(*in) < 0x20) {
      out = escape_byte(*in, out);
    } else {
      *out++ = *in;
    }
  }
  return out;
}

template <typename Block>
constexpr JsonStrings kKernels{find_special<Block>, unescape<Block>, escape<Block>};

#if defined(__x86_64__)
[[gnu::flatten]] TOKENMILL_AVX2 const char* find_special_avx2(const char* in) {
  return find_special<Avx2Bytes>(in);
}
[[gnu::flatten]] TOKENMILL_AVX2 Unescaped unescape_avx2(const char* in, char* out) {
  return unescape<Avx2Bytes>(in, out);
}
[[gnu::flatten]] TOKENMILL_AVX2 char* escape_avx2(std::string_view text, char* out) {
  return escape<Avx2Bytes>(text, out);
}
constexpr JsonStrings kAvx2Kernels{find_special_avx2, unescape_avx2, escape_avx2};

/// Looks each ASCII byte up in a table. Other bytes give 0.
TOKENMILL_AVX512 __m512i map_ascii(__m512i bytes, const std::array<char, 256>& table) {
  return _mm512_maskz_permutex2var_epi8(~_mm512_movepi8_mask(bytes), _mm512_loadu_si512(table.data()), bytes,
                                        _mm512_loadu_si512(&table[64]));
}

TOKENMILL_AVX512 std::uint64_t bytes_equal(__m512i bytes, char byte) {
  return _mm512_cmpeq_epi8_mask(bytes, _mm512_set1_epi8(byte));
}

TOKENMILL_AVX512 std::uint64_t controls(__m512i bytes) {
  return _mm512_cmplt_epu8_mask(bytes, _mm512_set1_epi8(0x20));
}

// Prose has a short escape in every other block, so these are resolved without a branch.
[[gnu::flatten]] TOKENMILL_AVX512 Unescaped unescape_avx512(const char* in, char* out) {
  constexpr std::uint64_t kOdd = 0xAAAAAAAAAAAAAAAA;
  constexpr std::uint64_t kLast = std::uint64_t{1} << 63;
  Unescaped at{in, out, false};
  while (true) {
    const __m512i bytes = _mm512_loadu_si512(at.stop);
    const std::uint64_t backslashes = bytes_equal(bytes, '\\');
    // A borrow runs through each row of backslashes, and leaves every second one set (after simdjson).
    const std::uint64_t escapes = (((backslashes << 1 | kOdd) - backslashes) ^ kOdd) & backslashes;
    const std::uint64_t escaped = escapes << 1;
    const __m512i resolved = _mm512_mask_mov_epi8(bytes, escaped, map_ascii(bytes, kByteOf));
    const std::uint64_t stops = ((bytes_equal(bytes, '"') | controls(bytes)) & ~escaped) |
                                (bytes_equal(resolved, 0) & escaped) >> 1 | (escapes & kLast);
    _mm512_storeu_si512(at.out_end, _mm512_maskz_compress_epi8(~escapes, resolved));
    if (stops == 0) {
      at.stop += 64;
      at.out_end += _mm_popcnt_u64(~escapes);
      continue;
    }
    at.stop += _tzcnt_u64(stops);
    at.out_end += _mm_popcnt_u64(~escapes & ~stops & (stops - 1));
    if (!unescape_next(at)) return at;
  }
}

// Each of 32 bytes gets a backslash before it, and those that are not needed are squeezed out.
[[gnu::flatten]] TOKENMILL_AVX512 char* escape_avx512(std::string_view text, char* out) {
  for (; text.size() >= 32; text.remove_prefix(32)) {
    const __m512i bytes = _mm512_zextsi256_si512(_mm256_loadu_epi8(text.data()));
    const __m512i letters = map_ascii(bytes, kLetterOf);
    const auto escaped = static_cast<std::uint32_t>(~bytes_equal(letters, 0));
    if ((static_cast<std::uint32_t>(controls(bytes)) & ~escaped) != 0) {
      out = escape<Avx2Bytes>(text.substr(0, 32), out);
      continue;
    }
    const __m512i wide =
        _mm512_cvtepu8_epi16(_mm512_castsi512_si256(_mm512_mask_mov_epi8(bytes, escaped, letters)));
    const __m512i pairs = _mm512_or_si512(_mm512_slli_epi16(wide, 8), _mm512_set1_epi16('\\'));
    const std::uint64_t kept = _pdep_u64(escaped, 0x5555555555555555) | 0xAAAAAAAAAAAAAAAA;
    _mm512_storeu_si512(out, _mm512_maskz_compress_epi8(kept, pairs));
    out += 32 + _mm_popcnt_u32(escaped);
  }
  return escape<Avx2Bytes>(text, out);
}

constexpr JsonStrings kAvx512Kernels{find_special_avx2, unescape_avx512, escape_avx512};
#endif

}  // namespace

const JsonStrings& json_strings([[maybe_unused]] Isa isa) {
#if defined(__x86_64__)
  if (isa == Isa::avx512) return kAvx512Kernels;
  if (isa == Isa::avx2) return kAvx2Kernels;
#elif defined(__aarch64__)
  if (isa == Isa::neon) return kKernels<NeonBytes>;
#endif
  return kKernels<PortableBytes>;
}

}  // namespace tokenmill::simd
