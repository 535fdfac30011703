#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "base/utf8.h"

namespace tokenmill {

/// A copy of a few kilobytes of text, padded so that vector code and the cache may read past its end, and the
/// pieces found in it. It stays in the first-level cache while they are encoded.
struct Window {
  static constexpr std::size_t kCapacity = 4096;
  static constexpr std::size_t kBlocks = kCapacity / 64;

  alignas(64) char bytes[kCapacity + 128];
  std::size_t size;
  /// Piece i runs from bounds[i] to bounds[i + 1].
  std::uint16_t bounds[kCapacity + 64];
  std::size_t piece_count;

  std::string_view text() const { return {bytes, size}; }
};

/// Cuts text into pieces that can be encoded one by one.
class Scanner {
 public:
  virtual ~Scanner() = default;

  /// Finds the pieces of a window that starts where a piece starts. Unless it holds the end of the text, it
  /// is shortened to the last piece that is certain, which may leave nothing.
  virtual void scan(Window& window, bool holds_end) const = 0;

  /// The end of the piece that starts at `at`, for text in which a window finds none.
  virtual std::size_t piece_end(std::string_view text, std::size_t at) const = 0;

 protected:
  Scanner() = default;
  Scanner(const Scanner&) = default;
  Scanner& operator=(const Scanner&) = default;
};

/// Reports all pieces of a text in order. `take` gets a Window of them, or a single one as a string_view.
template <typename Take>
void scan_text(const Scanner& scanner, std::string_view text, const Take& take) {
  Window window;
  for (std::size_t at = 0; at < text.size();) {
    std::size_t end = std::min(at + Window::kCapacity, text.size());
    while (end < text.size() && utf8::is_continuation(text[end])) --end;
    window.size = text.copy(window.bytes, end - at, at);
    scanner.scan(window, end == text.size());
    if (window.size != 0) {
      take(window);
      at += window.size;
      continue;
    }
    while (at < end) {
      const std::size_t piece_end = scanner.piece_end(text, at);
      take(text.substr(at, piece_end - at));
      at = piece_end;
    }
  }
}

}  // namespace tokenmill
