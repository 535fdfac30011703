#pragma once

#include <algorithm>
#include <cstddef>
#include <string_view>

namespace tokenmill {

/// A range of bytes or of characters.
struct Span {
  std::size_t begin;
  std::size_t end;
};

/// Text on its way through a tokenizer, with what is known of its place in the input.
struct Text {
  std::string_view bytes;
  /// For each byte, the characters of the input that it came from. Null unless offsets were asked for.
  const Span* sources = nullptr;
  /// How many bytes came from the input's first character. Ids can depend on this, so it is always kept.
  std::size_t head = 0;
  /// Where in the input this text was cut out. Without `sources`, only whether it is 0 is right.
  std::size_t origin = 0;

  /// The range must not be empty.
  Text slice(std::size_t begin, std::size_t end) const {
    const std::size_t slice_head = std::min(head, end) - std::min(head, begin);
    const std::string_view part(bytes.data() + begin, end - begin);
    if (sources == nullptr) return {part, nullptr, slice_head, slice_head == 0 ? 1U : 0U};
    return {part, sources + begin, slice_head, sources[begin].begin};
  }
};

}  // namespace tokenmill
