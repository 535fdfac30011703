#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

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

}  // namespace tokenmill
