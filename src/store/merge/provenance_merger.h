#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "store/merge/members.h"
#include "store/record_counts.h"
#include "store/sources.h"

namespace tokenmill {

/// In a manifest's `build`: all its parts list the same sources.
inline constexpr std::string_view kSameSources = "same_sources";

/// Joins the sources, the dropped records and the accounts of datasets. An input that was cut among shards
/// becomes one again.
class ProvenanceMerger {
 public:
  /// What is to be added to a part's origins.
  struct Shift {
    std::uint64_t sources = 0;
    /// For its first source only.
    std::uint64_t lines = 0;
  };

  /// `write_dropped` takes the lines of dropped.jsonl.
  explicit ProvenanceMerger(std::function<void(std::string_view)> write_dropped)
      : write_dropped_(std::move(write_dropped)) {}

  /// Returns a shift for each part.
  std::vector<Shift> add(const Member& member);

  /// The first member's manifest without parts, with the record counts and the history of all, and with the
  /// build's options that all share. It has no build key, so that no build takes the dataset for its own.
  Manifest finish(std::span<const Member> members);

  const std::vector<Source>& sources() const noexcept { return sources_; }

 private:
  Shift add_sources(std::vector<Source> sources);
  void shift_dropped(std::string_view line, std::uint64_t shift);

  std::function<void(std::string_view)> write_dropped_;
  std::vector<Source> sources_;
  Shift last_shift_;
  /// Of the last source, if it goes on in the next part: all its slices so far, as one.
  std::optional<Slice> open_;
  std::vector<Source> open_slices_;
  RecordCounts record_counts_;
};

/// Completes the ledger's manifest for a merge. That of a build's shards gets the key and the counts that one
/// build would have, and throws DataError where that build would.
void describe_merge(std::span<const Member> members, std::span<const Source> sources, Manifest& manifest);

}  // namespace tokenmill
