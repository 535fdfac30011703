#pragma once
// The published recipes, as data.

#include <cstdint>
#include <string_view>

#include "calibration/selection.h"

namespace tokenmill::calibration {

/// How the lines of a raw file become the rows that the hub serves.
enum class LineRule : std::uint8_t {
  none,      ///< The file holds records.
  keep_end,  ///< A row keeps its line end, but a blank line is an empty row.
  strip,     ///< A row has no whitespace at either end.
};

struct Corpus {
  /// Also a folder in which its files are looked for.
  std::string_view name;
  std::string_view field;
  /// The data set on the hub. Empty if the raw files are the public ones.
  std::string_view repository;
  /// The folder in which the raw files were published, and their rule.
  std::string_view raw_folder;
  LineRule lines;
};

struct Split {
  const Corpus& corpus;
  /// Its path in the hub's repository, and its raw file's name. One may be empty.
  std::string_view hub_file;
  std::string_view raw_file;
  /// Of a raw file that is downloaded.
  std::string_view sha256{};
};

struct Recipe {
  /// The fields after the split are as in Selection.
  struct Set {
    const Split& split;
    Method method;
    std::string_view join{};
    std::uint64_t windows = 0;
    std::uint64_t first_rows = 0;
  };

  std::string_view variant;
  std::string_view name;
  Set samples;
  /// If it draws, then always with the seed 0.
  Set evaluation;
};

/// The variant's first recipe whose name has all its parts, between hyphens, somewhere in `name`.
/// Throws std::invalid_argument.
const Recipe& find_recipe(std::string_view name, std::string_view variant);

}  // namespace tokenmill::calibration
