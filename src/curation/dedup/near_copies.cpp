// The last two stages for near copies: pairs are verified, and then rows are kept or dropped in their order.

#include <algorithm>
#include <optional>

#include "base/pages.h"
#include "curation/dedup/search.h"
#include "curation/dedup/sketch.h"
#include "curation/dedup/verifier.h"

namespace tokenmill::curation {
namespace {

/// Pages from one template share many buckets. This bounds a row's work there.
constexpr std::size_t kMaxVerified = 24;

struct Candidate {
  Match match;
  unsigned shared_keys;
};

/// A bit for each row. Only the pages with a set bit take memory.
class RowBits {
 public:
  explicit RowBits(std::uint64_t rows) : pages_(rows / 8 + 1, Pages::Fill::zeros) {}

  bool has(std::uint64_t row) const { return (byte_of(row) >> row % 8 & 1) != 0; }
  void add(std::uint64_t row) { byte_of(row) |= 1U << row % 8; }

 private:
  std::uint8_t& byte_of(std::uint64_t row) const {
    return static_cast<std::uint8_t*>(pages_.data())[row / 8];
  }

  Pages pages_;
};

/// A row is kept if all rows that it is like were dropped. In crowded buckets it is then neither among the
/// first nor for long among the latest, so its own copies are not paired with it. They find it here.
class LateKeepers {
 public:
  LateKeepers(const ComparedRows& rows, double threshold, const Work& work)
      : verifier_(rows, threshold, work), sketcher_(threshold) {}

  /// A match with one of them. Otherwise the row becomes one.
  std::optional<Match> find_or_add(std::uint64_t row) {
    if (slots_.empty()) slots_.resize(kSlots);
    const std::span<const std::uint64_t> keys = sketcher_.keys_of(verifier_.take(row));
    tried_.clear();
    for (const std::uint64_t key : keys) {
      const std::uint64_t slot = slots_[key % kSlots];
      Match match{.earlier = slot & kMaxRows};
      if (slot == 0 || (slot ^ key) > kMaxRows || std::ranges::count(tried_, match.earlier) != 0) continue;
      tried_.push_back(match.earlier);
      if (const std::optional<double> similarity = verifier_.similarity_to(match.earlier)) {
        match.set_similarity(*similarity);
        return match;
      }
    }
    for (const std::uint64_t key : keys) slots_[key % kSlots] = (key & ~kMaxRows) | row;
    return std::nullopt;
  }

 private:
  /// New keys replace old ones. The size is fixed, since the findings depend on it.
  static constexpr std::size_t kSlots = std::size_t{1} << 22;

  Verifier verifier_;
  Sketcher sketcher_;
  std::vector<std::uint64_t> slots_;
  std::vector<std::uint64_t> tried_;
};

}  // namespace

void Search::verify_pairs(std::size_t row_range, const Work& work) const {
  EntryWriter matches(work, file_of("matches", row_range), kOneRange);
  EntryMerger pairs = read(work, "pairs", 0, key_starts_.size(), row_range);
  Verifier verifier(rows_, threshold_, work);
  std::vector<Candidate> candidates;
  while (!pairs.empty()) {
    const std::uint64_t row = pairs.front().key;
    candidates.clear();
    std::optional<Match> exact;
    bool is_crowded = false;
    while (!pairs.empty() && pairs.front().key == row) {
      const Match match = Match::of(pairs.pop().value);
      if (match.is_exact) exact = match;
      is_crowded = is_crowded || match.is_crowded;
      if (candidates.empty() || candidates.back().match.earlier != match.earlier)
        candidates.push_back({match, 0});
      ++candidates.back().shared_keys;
    }
    if (exact) {
      matches.add({row, exact->value()});
      continue;
    }
    if (candidates.size() > kMaxVerified) {
      std::ranges::stable_sort(candidates, std::greater(), &Candidate::shared_keys);
      candidates.resize(kMaxVerified);
      is_crowded = true;
    }
    verifier.take(row);
    for (Candidate& candidate : candidates) {
      const std::optional<double> similarity = verifier.similarity_to(candidate.match.earlier);
      if (!similarity) continue;
      candidate.match.set_similarity(*similarity);
      candidate.match.is_crowded = is_crowded;
      matches.add({row, candidate.match.value()});
    }
  }
  matches.finish();
}

void Search::settle(std::size_t /*only*/, const Work& work) const {
  RowBits dropped(rows_.size());
  EntryList near_copies(work);
  LateKeepers late_keepers(rows_, threshold_, work);
  for (std::size_t range = 0; range < row_starts_.size(); ++range) {
    EntryWriter findings(work, file_of("findings", range), kOneRange);
    for (EntryMerger matches = read(work, "matches", range, range + 1, 0); !matches.empty();) {
      const std::uint64_t row = matches.front().key;
      std::optional<Match> best;
      bool is_crowded = false;
      while (!matches.empty() && matches.front().key == row) {
        Match match = Match::of(matches.pop().value);
        is_crowded = match.is_crowded;
        if (dropped.has(match.earlier)) {
          if (!match.is_exact) continue;
          // The row that its twin went for is just as like this one.
          match = Match::of(near_copies.find(match.earlier, match.earlier + 1).at(0).value);
        }
        if (!best || match.millionths > best->millionths) best = match;
      }
      if (!best && is_crowded) best = late_keepers.find_or_add(row);
      if (!best) continue;
      dropped.add(row);
      findings.add({row, best->value()});
      if (!best->is_exact) near_copies.append({row, best->value()});
    }
    findings.finish();
  }
}

}  // namespace tokenmill::curation
