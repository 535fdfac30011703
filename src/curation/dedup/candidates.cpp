// The first two stages: rows get keys, and those with equal keys are paired.

#include <algorithm>
#include <array>

#include "base/hash.h"
#include "curation/dedup/line_rules.h"
#include "curation/dedup/search.h"
#include "curation/dedup/sketch.h"

namespace tokenmill::curation {
namespace {

/// Set in the key of a whole text or line, and clear in that of a band.
constexpr std::uint64_t kWholeKey = 1;

/// The value of a key's entry. The check is more bits of the text's hash: with the key, 87.
struct Holder {
  std::uint64_t row;
  std::uint64_t check;

  /// Each key takes other bits, so two texts that pass for equal in one bucket still meet in the next.
  static Entry entry(std::uint64_t key, std::uint64_t row, std::uint64_t second_hash) {
    return {key, row << kBitsBesideRow | second_hash * (key | 1) >> (64 - kBitsBesideRow)};
  }
  static Holder of(std::uint64_t value) {
    return {value >> kBitsBesideRow, value & ((std::uint64_t{1} << kBitsBesideRow) - 1)};
  }
};

/// The rows that the next one with a band's key is paired with. All pairs would take quadratic time. The
/// first rows are those most likely to be kept, and the latest are the closest where a text changes step by
/// step.
class Bucket {
 public:
  explicit Bucket(Holder first) : members_{first} {}

  std::span<const Holder> members() const { return std::span(members_).first(std::min(count_, kMembers)); }
  bool is_crowded() const { return count_ > kMembers; }
  void add(Holder holder) {
    members_[count_ < kFirst ? count_ : kFirst + (count_ - kFirst) % kLatest] = holder;
    ++count_;
  }

 private:
  static constexpr std::size_t kFirst = 4;
  static constexpr std::size_t kLatest = 2;
  static constexpr std::size_t kMembers = kFirst + kLatest;

  std::array<Holder, kMembers> members_;
  std::size_t count_ = 1;
};

}  // namespace

std::uint64_t key_of_line(std::string_view content) { return hash64(content) | kWholeKey; }

void Search::write_keys(std::size_t row_range, const Work& work) const {
  EntryWriter keys(work, file_of("keys", row_range), key_starts_);
  RowReader reader(rows_, work.poll);
  ComparedRow compared;
  LineFinder lines;
  Sketcher sketcher(threshold_);
  for (std::uint64_t row = row_starts_[row_range], end = end_of(row_range); row < end; ++row) {
    reader.read(row, compared);
    const std::string_view text = compared.text.view();
    if (mode_ == Mode::lines) {
      for (const RemovableLine& line : lines.find(text))
        keys.add(Holder::entry(key_of_line(line.content), row, hash64(line.content, 1)));
      continue;
    }
    const std::uint64_t second_hash = hash64_of_block(text, ~compared.media);
    keys.add(Holder::entry(hash64_of_block(text, compared.media) | kWholeKey, row, second_hash));
    if (mode_ == Mode::exact) continue;
    for (const std::uint64_t key : sketcher.keys_of(compared))
      keys.add(Holder::entry(key & ~kWholeKey, row, second_hash));
  }
  keys.finish();
}

void Search::pair_rows(std::size_t key_range, const Work& work) const {
  EntryWriter pairs(work, file_of("pairs", key_range), row_starts_);
  EntryMerger keys = read(work, "keys", 0, row_starts_.size(), key_range);
  // One for each text with this key, so nearly always one.
  std::vector<Holder> firsts;
  while (!keys.empty()) {
    const auto [key, first] = keys.pop();
    const auto has_more = [&, key = key] { return !keys.empty() && keys.front().key == key; };
    if (!has_more()) continue;

    if ((key & kWholeKey) != 0) {
      for (firsts.assign(1, Holder::of(first)); has_more();) {
        const Holder holder = Holder::of(keys.pop().value);
        const auto original = std::ranges::find(firsts, holder.check, &Holder::check);
        if (original == firsts.end()) {
          firsts.push_back(holder);
        } else if (holder.row != original->row && !rows_.is_given(holder.row)) {
          const Match match{.earlier = original->row, .is_exact = true, .millionths = Match::kAllAlike};
          pairs.add({holder.row, mode_ == Mode::lines ? key : match.value()});
        }
      }
      continue;
    }
    for (Bucket bucket(Holder::of(first)); has_more();) {
      const Holder holder = Holder::of(keys.pop().value);
      const std::span<const Holder> members = bucket.members();
      // An exact copy is paired under the key of its text, and must not crowd others out.
      if (std::ranges::find(members, holder.check, &Holder::check) != members.end()) continue;
      for (const Holder& member : rows_.is_given(holder.row) ? members.first(0) : members)
        pairs.add({holder.row, Match{.earlier = member.row, .is_crowded = bucket.is_crowded()}.value()});
      bucket.add(holder);
    }
  }
  pairs.finish();
}

}  // namespace tokenmill::curation
