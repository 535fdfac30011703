#pragma once
// The search for copies, as stages whose parts are independent and leave sorted files in the work folder:
//
//     write_keys -> pair_rows                                  exact copies, lines
//     write_keys -> pair_rows -> verify_pairs -> settle        near copies
//
// pair_rows has a part for each range of keys, settle has one, and the others one for each range of rows. The
// findings do not depend on those ranges.

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "curation/dedup/compared_rows.h"
#include "curation/dedup/entry_files.h"

namespace tokenmill::curation {

enum class Mode : std::uint8_t { near, exact, lines };

/// Entries keep 40 bits for a row's number.
inline constexpr unsigned kBitsBesideRow = 24;
inline constexpr std::uint64_t kMaxRows = (std::uint64_t{1} << (64 - kBitsBesideRow)) - 1;

/// What is known of a row and an earlier one. It is stored as an entry's value, under the later row.
struct Match {
  static constexpr std::uint64_t kAllAlike = 1'000'000;

  std::uint64_t earlier = 0;
  /// Whether the two have the same text.
  bool is_exact = false;
  /// Whether a bucket had more earlier rows than the row was paired with.
  bool is_crowded = false;
  /// The similarity, once it is verified.
  std::uint64_t millionths = 0;

  void set_similarity(double similarity) {
    millionths = static_cast<std::uint64_t>(similarity * kAllAlike + 1e-6);
  }
  std::uint64_t value() const {
    return earlier << kBitsBesideRow | std::uint64_t{is_exact} << 23 | std::uint64_t{is_crowded} << 22 |
           millionths;
  }
  static Match of(std::uint64_t value) {
    return {value >> kBitsBesideRow, (value >> 23 & 1) != 0, (value >> 22 & 1) != 0,
            value & ((1U << 22) - 1)};
  }
};

/// What a line is known by.
std::uint64_t key_of_line(std::string_view content);

class Search {
 public:
  /// `rows` must outlive it.
  Search(const ComparedRows& rows, Mode mode, double threshold, std::uint32_t shards);

  /// They refer to this object.
  std::vector<Stage> stages() const;

  /// After the stages, the entries of at least rows [first, end). A row that is a copy has one, with a Match.
  /// In a search for lines, a row has one with the key of each line that an earlier row has.
  EntryList findings(const Work& work, std::uint64_t first, std::uint64_t end) const;

 private:
  using Part = void (Search::*)(std::size_t range, const Work& work) const;
  static constexpr std::uint64_t kOneRange[] = {0};

  Stage stage_of(std::string name, std::size_t parts, Part part, double weight) const;
  void write_keys(std::size_t row_range, const Work& work) const;
  void pair_rows(std::size_t key_range, const Work& work) const;
  void verify_pairs(std::size_t row_range, const Work& work) const;
  void settle(std::size_t only, const Work& work) const;

  static std::string file_of(std::string_view stage, std::size_t part);
  /// One range from the files of a stage's parts [first, end).
  static EntryMerger read(const Work& work, std::string_view stage, std::size_t first, std::size_t end,
                          std::size_t range);
  std::uint64_t end_of(std::size_t row_range) const;

  const ComparedRows& rows_;
  Mode mode_;
  double threshold_;
  std::uint32_t shards_;
  std::vector<std::uint64_t> row_starts_;
  std::vector<std::uint64_t> key_starts_;
};

}  // namespace tokenmill::curation
