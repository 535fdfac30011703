#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "base/permutation.h"
#include "sampling/loader/blocks.h"
#include "sampling/loader/settings.h"
#include "sampling/loader/sources.h"
#include "sampling/loader/turns.h"

namespace tokenmill {

/// Consecutive datasets of a mix.
struct SourceRange {
  std::uint32_t first = 0;
  std::uint32_t count = 1;
};

/// The order in which units, rows or windows, are drawn from one dataset or several: a pure function of the
/// position. The datasets take turns by weight, and each goes through all its units before it repeats one. An
/// epoch has as many draws as they have units together.
class Order {
 public:
  /// Throws DatasetError if a dataset has no unit.
  Order(const Sources& sources, SourceRange range, const LoaderSettings& settings);

  struct Draw {
    std::uint32_t source;
    std::uint64_t unit;
  };
  Draw at(std::uint64_t epoch, std::uint64_t position) const;
  /// The rows at those positions, with no size yet. `positions` is used up.
  std::vector<RowSpan> rows_at(std::uint64_t epoch, std::span<std::uint64_t> positions) const;

  std::uint64_t size() const noexcept { return size_; }

  /// Set in block order, where a range has one dataset.
  const std::optional<BlockOrder>& blocks() const noexcept { return blocks_; }
  BlockOrder::Run run_at(std::uint64_t epoch, std::uint64_t position) const {
    return blocks_->at(key_for_pass(0, epoch), position);
  }

  /// Notes how often the epoch goes through each dataset.
  void set_repeats(std::uint64_t epoch, std::span<DatasetReport> reports) const;

 private:
  std::uint64_t key_for_pass(std::size_t member, std::uint64_t pass) const;
  Permutation shuffle_of(std::size_t member, std::uint64_t pass) const;

  const LoaderSettings& settings_;
  SourceRange range_;
  Turns turns_;
  std::vector<std::uint64_t> units_;
  std::uint64_t size_ = 0;
  bool shuffles_;
  std::optional<BlockOrder> blocks_;
};

/// The windows, or else the rows, of a dataset.
std::uint64_t count_units(std::uint64_t rows, std::uint64_t tokens, const LoaderSettings& settings);

}  // namespace tokenmill
