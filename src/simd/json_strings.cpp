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
    if (*at.stop != '\\') return at;
    if (const char byte = kByteOf[static_cast<unsigned char>(at.stop[1])]; byte != 0) {
      *at.out_end++ = byte;
      at.stop += 2;
    } else if (at.stop[1] != 'u' || !unescape_unicode(at)) {
      return at;
    }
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
#endif

}  // namespace

const JsonStrings& json_strings([[maybe_unused]] Isa isa) {
#if defined(__x86_64__)
  if (isa == Isa::avx2) return kAvx2Kernels;
#elif defined(__aarch64__)
  if (isa == Isa::neon) return kKernels<NeonBytes>;
#endif
  return kKernels<PortableBytes>;
}

}  // namespace tokenmill::simd
