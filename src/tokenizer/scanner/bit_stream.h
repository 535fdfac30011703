#pragma once

#include <cstddef>
#include <cstdint>

#include "simd/byte_classes.h"
#include "tokenizer/scanner/scanner.h"

namespace tokenmill {

/// Bit i stands for byte i of a block of 64.
using Mask = std::uint64_t;

/// One mask, block after block, with a view of the bytes before each position.
class Stream {
 public:
  Mask next(Mask mask) {
    previous_ = current_;
    current_ = mask;
    return mask;
  }
  /// Set where the byte `distance` places earlier is set.
  Mask after(unsigned distance = 1) const { return current_ << distance | previous_ >> (64 - distance); }
  Mask run_starts() const { return current_ & ~after(); }

 private:
  Mask current_ = 0;
  Mask previous_ = 0;
};

/// Moves markers forward through runs, block after block, by letting an addition carry them.
class RunSkipper {
 public:
  /// Each marker goes to the first position at or after it that is outside `runs`.
  Mask skip(Mask markers, Mask runs) { return (add(markers & runs, runs) | markers) & ~runs; }

  /// The runs that start at a marker.
  Mask cover(Mask markers, Mask runs) { return ~add(markers & runs, runs) & runs; }

 private:
  Mask add(Mask a, Mask b) {
    const Mask sum = a + b;
    const Mask total = sum + carry_;
    carry_ = static_cast<Mask>(sum < a) | static_cast<Mask>(total < sum);
    return total;
  }

  Mask carry_ = 0;
};

/// Turns the bits that start pieces into the window's bounds. Bits past the window's size are ignored.
inline void set_bounds(Window& window, Mask* starts, const simd::ByteClassKernels& kernels) {
  const std::size_t last = window.size / 64;
  const Mask end = Mask{1} << window.size % 64;
  starts[0] |= 1;
  starts[last] = (starts[last] & (end - 1)) | end;
  window.piece_count = kernels.expand_bits(starts, last + 1, window.bounds) - 1;
}

}  // namespace tokenmill
