#pragma once

#include <cstddef>
#include <cstdint>

#include "simd/byte_classes.h"
#include "simd/mask_lanes.h"
#include "tokenizer/scanner/scanner.h"

namespace tokenmill {

/// Bit i stands for byte i of a block of 64.
using Mask = std::uint64_t;

/// One mask, block after block, with a view of the bytes before each position. `Masks` is a Mask, or the
/// lanes of several.
template <typename Masks>
class Stream {
 public:
  [[gnu::always_inline]] Masks next(Masks mask) {
    previous_ = simd::lanes_before(current_, mask);
    current_ = mask;
    return mask;
  }
  /// Set where the byte `distance` places earlier is set.
  [[gnu::always_inline]] Masks after(unsigned distance = 1) const {
    return current_ << distance | previous_ >> (64 - distance);
  }
  [[gnu::always_inline]] Masks run_starts() const { return current_ & ~after(); }

 private:
  Masks current_{};
  Masks previous_{};
};

/// Moves markers forward through runs, block after block, by letting an addition carry them. A marker that
/// would cross a whole block is lost, and that block gets a bit in `undecided`.
template <typename Masks>
class RunSkipper {
 public:
  /// Each marker goes to the first position at or after it that is outside `runs`.
  [[gnu::always_inline]] Masks skip(Masks markers, Masks runs, Masks& undecided) {
    return (add(markers & runs, runs, undecided) | markers) & ~runs;
  }

  /// The runs that start at a marker.
  [[gnu::always_inline]] Masks cover(Masks markers, Masks runs, Masks& undecided) {
    return ~add(markers & runs, runs, undecided) & runs;
  }

 private:
  [[gnu::always_inline]] Masks add(Masks markers, Masks runs, Masks& undecided) {
    const Masks sum = markers + runs;
    carries_.next(markers | (runs & ~sum));
    const Masks total = sum + (carries_.after() & 1);
    undecided |= (sum & ~total) >> 63;
    return total;
  }

  Stream<Masks> carries_;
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
