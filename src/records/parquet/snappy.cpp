// On web text and a Zen 3, this makes 1.8 GB/s, and libsnappy 0.6 to 0.8. An element of such text is five
// bytes long on average, so all depends on taking one without a branch.

#include "records/parquet/snappy.h"

#include <array>
#include <bit>

#include "records/parquet/cursor.h"

namespace tokenmill::parquet {
namespace {

/// The low two bits of an element's first byte, its tag. A copy is named by the size of its offset.
enum Element : std::uint8_t { literal, copy1, copy2, copy4 };

constexpr std::size_t kShortBytes = 16;
constexpr std::size_t kStretchBytes = 256;

constexpr std::uint32_t length_of(unsigned tag) {
  return (tag & 3) == copy1 ? 4 + (tag >> 2 & 7) : (tag >> 2) + 1;
}

/// What a tag says of a short element, in a form that is the same for literals and copies.
struct ShortElement {
  /// More than any offset if the element is not short.
  std::uint32_t length;
  /// The offset is the two bytes after the tag under this mask, plus the base. A literal's is made up.
  std::uint32_t offset_mask;
  std::uint32_t offset_base;
  /// All ones for a literal.
  std::int32_t literal_mask;
};

constexpr auto kShortElements = [] {
  std::array<ShortElement, 256> elements{};
  for (unsigned tag = 0; tag < elements.size(); ++tag) {
    const std::uint32_t length = length_of(tag) > kShortBytes ? UINT32_MAX : length_of(tag);
    const std::array<ShortElement, 4> kinds{{{length, 0, kShortBytes, -1},
                                             {length, 0xFF, tag >> 5 << 8, 0},
                                             {length, 0xFFFF, 0, 0},
                                             {UINT32_MAX, 0, 0, 0}}};
    elements[tag] = kinds[tag & 3];
  }
  return elements;
}();

/// Takes one element of any kind, and returns the new end of the output.
char* take_element(Cursor& in, std::span<char> into, char* out) {
  const unsigned tag = in.number<std::uint8_t>();
  const auto written = static_cast<std::size_t>(out - into.data());
  std::size_t length = length_of(tag);
  if ((tag & 3) == literal) {
    if (length > 60) {
      const std::string_view digits = in.take(length - 60);
      std::memcpy(&(length = 0), digits.data(), digits.size());
      ++length;
    }
    in.require(length <= into.size() - written);
    std::memcpy(out, in.take(length).data(), length);
    return out + length;
  }
  const std::size_t offset = (tag & 3) == copy1   ? tag >> 5 << 8 | in.number<std::uint8_t>()
                             : (tag & 3) == copy2 ? in.number<std::uint16_t>()
                                                  : in.number<std::uint32_t>();
  in.require(offset != 0 && offset <= written && length <= into.size() - written);
  const char* const from = out - offset;
  if (offset >= length) {
    std::memcpy(out, from, length);
  } else {
    for (std::size_t i = 0; i < length; ++i) out[i] = from[i];
  }
  return out + length;
}

/// Takes the elements that start in the next kStretchBytes. The caller vouches for room beyond them.
char* take_stretch(Cursor& in, std::span<char> into, char* out) {
  const char* const bytes = in.rest().data();
  // The size of the short element that would start at each byte. This loop becomes vector code, and leaves
  // only a load and an addition between one element and the next.
  std::array<std::uint8_t, kStretchBytes> sizes;  // NOLINT(*-member-init)
  for (std::size_t i = 0; i < kStretchBytes; ++i) {
    const auto tag = static_cast<std::uint8_t>(bytes[i]);
    const auto of_literal = static_cast<std::uint8_t>((tag >> 2) + 2);
    const auto of_copy = static_cast<std::uint8_t>((tag & 3) + 1);
    sizes[i] = (tag & 3) == literal ? of_literal : of_copy;
  }
  const auto go_to = [&](std::size_t at) {
    in.take(static_cast<std::size_t>(bytes + at - in.rest().data()));
  };
  std::size_t at = 0;
  while (at < kStretchBytes) {
    const ShortElement& element = kShortElements[static_cast<std::uint8_t>(bytes[at])];
    const std::size_t length = element.length;
    const std::size_t offset =
        (load<std::uint16_t>(bytes + at + 1) & element.offset_mask) + element.offset_base;
    if (offset < length || offset > static_cast<std::size_t>(out - into.data())) [[unlikely]] {
      go_to(at);
      out = take_element(in, into, out);
      at = static_cast<std::size_t>(in.rest().data() - bytes);
      continue;
    }
    // Compilers would make a branch of a condition.
    const auto copied = std::bit_cast<std::intptr_t>(out - offset);
    const auto spelled = std::bit_cast<std::intptr_t>(bytes + at + 1);
    const auto* const from = std::bit_cast<const char*>(copied ^ ((copied ^ spelled) & element.literal_mask));
    std::memmove(out, from, kShortBytes);
    out += length;
    at += sizes[at];
  }
  go_to(at);
  return out;
}

}  // namespace

void decompress_snappy(std::string_view block, std::span<char> into) {
  // Three bytes give at most 64.
  constexpr std::ptrdiff_t kMaxFromStretch = (kStretchBytes / 3 + 1) * 64 + kShortBytes;
  Cursor in(block, "a page's Snappy data is damaged");
  in.require(in.varint() == into.size());
  char* out = into.data();
  char* const end = out + into.size();
  while (in.rest().size() > kStretchBytes + kShortBytes && end - out > kMaxFromStretch)
    out = take_stretch(in, into, out);
  while (!in.rest().empty()) out = take_element(in, into, out);
  in.require(out == end);
}

}  // namespace tokenmill::parquet
