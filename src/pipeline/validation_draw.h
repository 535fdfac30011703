#pragma once
// Which records are held out for validation. docs/format.md defines the hash, which must never change.

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "base/json.h"
#include "tokenmill/build_options.h"

namespace tokenmill {

struct ValidationShare {
  double fraction;
  std::uint32_t seed;
  ValidationDraw draw = ValidationDraw::hash;

  static ValidationShare of(const BuildOptions& options) {
    return {options.validation_share, options.validation_seed, options.validation_draw};
  }
  /// As a build's options and the manifest's history have it.
  Json to_json() const;
  static ValidationShare from_json(const Json& json);
};

/// For each row, the hash of its record's content. In a view, records are those of the whole dataset.
std::vector<std::uint64_t> record_hashes(const Dataset& dataset, std::uint32_t seed, unsigned threads,
                                         const std::function<void()>& poll);

/// For each row, whether it is held out. Throws DatasetError if records cannot be told apart. Unless it
/// `may_be_one_sided`, it also does if a side would be empty, or if this seed has chosen the rows before.
std::vector<bool> validation_rows(const Dataset& dataset, ValidationShare share, unsigned threads,
                                  const std::function<void()>& poll, bool may_be_one_sided = false);

/// Whether a manifest's history shows that its rows are one side of a draw by this seed. The same hashes
/// would not split them by the share, so the next seed has to.
bool is_side_of_draw(std::span<const Json> history, std::uint32_t seed);

/// Throws DatasetError if one side would have no row.
void check_both_sides(const std::vector<bool>& is_validation, double fraction);

}  // namespace tokenmill
