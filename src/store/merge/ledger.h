#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "store/account.h"
#include "store/merge/members.h"
#include "store/sources.h"

namespace tokenmill {

/// Joins the sources, the dropped records and the accounts of datasets. An input that was cut among shards
/// becomes one again.
class Ledger {
 public:
  /// What is to be added to a part's origins.
  struct Shift {
    std::uint64_t sources = 0;
    /// For its first source only.
    std::uint64_t lines = 0;
  };

  /// `write_dropped` takes the lines of dropped.jsonl.
  explicit Ledger(std::function<void(std::string_view)> write_dropped)
      : write_dropped_(std::move(write_dropped)) {}

  /// Returns a shift for each part.
  std::vector<Shift> add(const Member& member);

  /// The merged dataset's manifest, without parts. Throws DataError where one build of the shards' inputs
  /// would.
  Manifest finish(std::span<const Member> members);

  const std::vector<Source>& sources() const noexcept { return sources_; }

 private:
  Shift add_part(std::vector<Source> sources, std::string_view dropped);
  void shift_dropped(std::string_view& lines, std::uint64_t count, std::uint64_t shift);

  std::function<void(std::string_view)> write_dropped_;
  std::vector<Source> sources_;
  /// Of the last source, if it goes on in the next part: all its slices so far, as one.
  std::optional<Slice> open_;
  std::vector<Source> open_slices_;
  Account account_;
};

}  // namespace tokenmill
