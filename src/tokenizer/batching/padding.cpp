#include "tokenizer/batching/padding.h"

#include <algorithm>
#include <stdexcept>
#include <string>

namespace tokenmill {

std::size_t IntegerRows::longest() const {
  std::size_t longest = 0;
  for (std::size_t row = 0; row < size(); ++row) longest = std::max(longest, (*this)[row].size());
  return longest;
}

std::size_t TextPadding::width(std::size_t longest_row) const {
  constexpr std::size_t kLimit = std::size_t{1} << 31;
  if (strategy == Strategy::do_not_pad) return 0;
  std::size_t length = strategy == Strategy::longest ? longest_row : max_length;
  if (multiple != 0 && length % multiple != 0) length += multiple - length % multiple;
  if (length > kLimit) {
    throw std::invalid_argument("cannot pad to " + std::to_string(length) + " tokens; the limit is 2^31");
  }
  return length;
}

IntegerRows pad(const IntegerRows& rows, const TextPadding& padding, std::int64_t filler) {
  const std::size_t width = padding.width(rows.longest());
  IntegerRows padded;
  padded.values.prepare(width * rows.size());
  for (std::size_t row = 0; row < rows.size(); ++row) {
    const std::size_t missing = width - std::min(width, rows[row].size());
    if (padding.side == Side::right) padded.values.append(rows[row]);
    padded.values.commit(std::fill_n(padded.values.prepare(missing), missing, filler));
    if (padding.side == Side::left) padded.values.append(rows[row]);
    padded.end_row();
  }
  return padded;
}

}  // namespace tokenmill
