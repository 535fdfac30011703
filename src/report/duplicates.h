#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "base/file.h"

namespace tokenmill {

struct Duplicates {
  /// Rows that equal an earlier one.
  std::uint64_t count = 0;
  /// The first of them, and the row that it repeats.
  std::uint64_t first = 0;
  std::uint64_t original = 0;
};

/// Finds equal rows by their hashes, in bounded memory: sorted runs go to a nameless temporary file.
class DuplicateFinder {
 public:
  static constexpr unsigned kRowBits = 40;

  /// 88 bits of hash over a row's number. Among a billion rows, two collide once in 600 million datasets.
  struct Entry {
    std::uint64_t hash;
    std::uint64_t more_and_row;

    static Entry of(std::uint64_t hash, std::uint64_t more, std::uint64_t row) {
      return {hash, more << kRowBits | row};
    }
    auto operator<=>(const Entry&) const = default;
  };

  explicit DuplicateFinder(std::size_t run_entries = std::size_t{2} << 20) : run_entries_(run_entries) {}

  /// In any order.
  void add(std::span<const Entry> entries);
  /// `poll` may throw to stop the work.
  Duplicates finish(const std::function<void()>& poll);

 private:
  void spill();

  std::size_t run_entries_;
  std::vector<Entry> pending_;
  File file_;
  std::uint64_t spilled_ = 0;
};

}  // namespace tokenmill
