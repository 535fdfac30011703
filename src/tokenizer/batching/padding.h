#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "base/buffer.h"
#include "tokenizer/batching/truncation.h"

namespace tokenmill {

/// Rows of integers over one buffer, in the type that models take.
struct IntegerRows {
  Buffer<std::int64_t> values;
  std::vector<std::size_t> offsets{0};

  std::size_t size() const { return offsets.size() - 1; }
  std::span<const std::int64_t> operator[](std::size_t row) const {
    return values.span().subspan(offsets[row], offsets[row + 1] - offsets[row]);
  }
  void end_row() { offsets.push_back(values.size()); }
  std::size_t longest() const;
  bool is_rectangular() const { return longest() * size() == values.size(); }
};

struct TextPadding {
  enum class Strategy { do_not_pad, longest, max_length };

  Strategy strategy = Strategy::do_not_pad;
  std::size_t max_length = 0;
  /// 0 for none.
  std::size_t multiple = 0;
  Side side = Side::right;

  /// The length that shorter rows are filled to. Throws std::invalid_argument above 2^31.
  std::size_t width(std::size_t longest_row) const;
};

IntegerRows pad(const IntegerRows& rows, const TextPadding& padding, std::int64_t filler);

}  // namespace tokenmill
