#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "sampling/loader/sources.h"

namespace tokenmill {

/// A dataset's rows end to end. Its index holds their offsets, so a token is found with no table of our own.
class TokenStream {
 public:
  TokenStream(const Dataset& dataset, std::uint32_t source)
      : reader_(dataset), source_(source), size_(dataset.tokens()) {}

  std::uint64_t size() const noexcept { return size_; }

  /// Appends tokens [begin, end), of which there must be some. See Samples::by_token.
  void cut(std::uint64_t begin, std::uint64_t end, bool by_token, std::vector<RowSpan>& row_spans) const {
    if (by_token && reader_.is_remote() && !reader_.metadata().is_view()) {
      for (std::uint64_t stop = 0; begin < end; begin = stop) {
        stop = std::min(end, reader_.end_of_part(begin));
        row_spans.push_back(
            {source_, false, RowSpan::kAtToken + begin, 0, static_cast<std::uint32_t>(stop - begin)});
      }
      return;
    }
    // The index checks that each row ends where the next starts, and that the last ends with the data.
    for (auto [row, offset] = reader_.find_token(begin); begin < end; ++row, offset = 0) {
      const std::uint64_t taken = std::min(end - begin, reader_.size(row) - offset);
      if (taken == 0) continue;
      row_spans.push_back(
          {source_, offset == 0, row, static_cast<std::uint32_t>(offset), static_cast<std::uint32_t>(taken)});
      begin += taken;
    }
  }

 private:
  DatasetReader reader_;
  std::uint32_t source_;
  std::uint64_t size_;
};

}  // namespace tokenmill
