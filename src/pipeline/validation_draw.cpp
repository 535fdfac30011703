#include "pipeline/validation_draw.h"

#include <fmt/format.h>

#include <algorithm>
#include <bitset>
#include <cmath>
#include <optional>
#include <random>
#include <ranges>
#include <utility>

#include "base/pcg_shuffle.h"
#include "base/text.h"
#include "base/threads.h"
#include "pipeline/content_hash.h"
#include "store/record_counts.h"
#include "store/record_rows.h"
#include "store/view.h"
#include "tokenmill/error.h"

namespace tokenmill {
namespace {

constexpr std::string_view kByHash = "hash";

std::vector<bool> draw_as_ms_swift(std::uint64_t records, double share, std::uint32_t seed) {
  const auto count =
      std::max<std::uint64_t>(1, static_cast<std::uint64_t>(static_cast<double>(records) * share));
  if (count >= records)
    throw DatasetError("a validation share of " + count_of(records, "record") + " leaves none to train on");
  // NumPy's legacy randint(2**31 - 1) gives the seed of the shuffle.
  std::mt19937 legacy(seed);
  std::uint32_t drawn = INT32_MAX;
  while (drawn == INT32_MAX) drawn = legacy() & INT32_MAX;
  const std::vector<std::uint64_t> order = pcg_permutation(drawn, records);
  std::vector<bool> is_drawn(records);
  for (const std::uint64_t record : std::span(order).first(count)) is_drawn[record] = true;
  return is_drawn;
}

/// Visits the rows of each record of a dataset that has_long_records().
void for_each_distinct_record(const DatasetReader& reader, const std::function<void()>& poll,
                              FunctionRef<void(std::span<const std::uint64_t>)> visit) {
  std::uint64_t found = 0;
  for_each_record(reader, poll, [&](std::span<const std::uint64_t> rows) {
    ++found;
    visit(rows);
  });
  // A view's rows may have been repeated, and then count as several records of one origin.
  if (found >= RecordCounts::from_json(reader.manifest().records).kept || !reader.manifest().history.empty())
    return;
  throw DatasetError("a validation share cannot tell apart records that share a line and have several rows",
                     "Write one record on each line, as `jq -c '.[]'` does.");
}

std::vector<bool> rows_of_ms_swift(const Dataset& dataset, ValidationShare share,
                                   const std::function<void()>& poll) {
  const DatasetReader reader(dataset);
  if (!has_long_records(reader.manifest()))
    return draw_as_ms_swift(dataset.size(), share.fraction, share.seed);
  const std::vector<bool> is_drawn =
      draw_as_ms_swift(RecordCounts::from_json(reader.manifest().records).kept, share.fraction, share.seed);
  std::vector<bool> is_validation(dataset.size());
  std::uint64_t record = 0;
  for_each_distinct_record(reader, poll, [&](std::span<const std::uint64_t> rows) {
    for (const std::uint64_t row : rows) is_validation[row] = is_drawn.at(record);
    ++record;
  });
  return is_validation;
}

/// Calls `take` with the hashes of a run of rows at a time, in order.
void hash_rows(const Dataset& dataset, std::uint32_t seed, unsigned threads,
               const std::function<void()>& poll, FunctionRef<void(std::span<const std::uint64_t>)> take) {
  constexpr std::uint64_t kTokensPerTask = 1 << 18;
  constexpr std::uint64_t kTasksAtOnce = 256;
  const ContentHash hash(dataset, seed);
  const std::uint64_t task_rows =
      std::clamp<std::uint64_t>(kTokensPerTask / (dataset.tokens() / (dataset.size() + 1) + 1), 1, 4096);
  std::vector<std::uint64_t> hashes;
  for (std::uint64_t first = 0; first < dataset.size(); first += hashes.size()) {
    hashes.resize(std::min(task_rows * kTasksAtOnce, dataset.size() - first));
    const auto run = [&](std::size_t task) {
      const std::span own = std::span(hashes).subspan(task * task_rows);
      hash.compute(first + task * task_rows, own.first(std::min(task_rows, own.size())));
    };
    parallel_for((hashes.size() - 1) / task_rows + 1, threads != 0 ? threads : default_threads(), run, poll);
    take(hashes);
  }
}

/// Hashes fill their whole range, unless an earlier draw by the same seed has taken some of it away.
class HashSpread {
 public:
  void add(std::uint64_t hash) {
    lowest_ = std::min(lowest_, hash);
    highest_ = std::max(highest_, hash);
    seen_.set(hash % seen_.size());
  }

  /// Throws if chance cannot explain the gap, and the share would be missed by more than a tenth of it.
  void check(ValidationShare share) const {
    constexpr double kChance = 1e-12;
    const auto distinct = static_cast<double>(seen_.count());
    const double start = std::ldexp(static_cast<double>(lowest_), -64);
    const double width = std::ldexp(static_cast<double>(highest_ - lowest_), -64);
    if (distinct < 2 || distinct * std::pow(width, distinct - 1) > kChance) return;
    const double met = std::clamp((share.fraction - start) / width, 0.0, 1.0);
    if (std::abs(met - share.fraction) <= share.fraction / 10) return;
    throw DatasetError(
        fmt::format("these rows are one side of an earlier split with the seed {}, which would now hold out "
                    "{:.3g}% of them, not {:g}%",
                    share.seed, 100 * met, 100 * share.fraction),
        "Choose another seed.");
  }

 private:
  std::uint64_t lowest_ = UINT64_MAX;
  std::uint64_t highest_ = 0;
  /// Copies must not count as evidence.
  std::bitset<1 << 16> seen_;
};

}  // namespace

Json ValidationShare::to_json() const {
  Json json = Json::object({{"share", fraction}, {"seed", seed}});
  if (draw == ValidationDraw::hash) json.set("draw", kByHash);
  return json;
}

ValidationShare ValidationShare::from_json(const Json& json) {
  return {json.at("share").as_number(), static_cast<std::uint32_t>(json.at("seed").as_count()),
          json["draw"] == Json(kByHash) ? ValidationDraw::hash : ValidationDraw::ms_swift};
}

std::vector<std::uint64_t> record_hashes(const Dataset& dataset, std::uint32_t seed, unsigned threads,
                                         const std::function<void()>& poll) {
  const bool is_grouped = has_long_records(manifest_of(dataset));
  const Dataset hashed = is_grouped ? whole_of(dataset) : dataset;
  std::vector<std::uint64_t> hashes;
  hashes.reserve(hashed.size());
  hash_rows(hashed, seed, threads, poll,
            [&](std::span<const std::uint64_t> run) { hashes.insert(hashes.end(), run.begin(), run.end()); });
  if (!is_grouped) return hashes;
  // The shortest row stands for its record, in any order of rows. In a chat, that is the first exchange, so
  // conversations that have this row in common stay together too.
  const DatasetReader reader(hashed);
  for_each_distinct_record(reader, poll, [&](std::span<const std::uint64_t> rows) {
    const std::uint64_t chosen = hashes[std::ranges::min(
        rows, {}, [&](std::uint64_t row) { return std::pair(reader.size(row), hashes[row]); })];
    for (const std::uint64_t row : rows) hashes[row] = chosen;
  });
  const RowList* const listed = rows_in_whole(dataset);
  if (listed == nullptr) return hashes;
  std::vector<std::uint64_t> own(listed->size());
  for (std::uint64_t row = 0; row < own.size(); ++row) own[row] = hashes[(*listed)[row]];
  return own;
}

std::vector<bool> validation_rows(const Dataset& dataset, ValidationShare share, unsigned threads,
                                  const std::function<void()>& poll, bool may_be_one_sided) {
  if (share.draw == ValidationDraw::ms_swift) return rows_of_ms_swift(dataset, share, poll);
  const auto limit = static_cast<std::uint64_t>(std::ldexp(share.fraction, 64));
  std::vector<bool> is_validation;
  is_validation.reserve(dataset.size());
  HashSpread spread;
  const auto take = [&](std::span<const std::uint64_t> hashes) {
    for (const std::uint64_t hash : hashes) {
      is_validation.push_back(hash < limit);
      spread.add(hash);
    }
  };
  has_long_records(manifest_of(dataset)) ? take(record_hashes(dataset, share.seed, threads, poll))
                                         : hash_rows(dataset, share.seed, threads, poll, take);
  if (may_be_one_sided) return is_validation;
  spread.check(share);
  check_both_sides(is_validation, share.fraction);
  return is_validation;
}

bool is_side_of_draw(std::span<const Json> history, std::uint32_t seed) {
  const Json* side = nullptr;
  for (const Json& step : std::views::reverse(history)) {
    // Earlier steps tell only of some of the rows.
    if (step["inputs"] != Json(1)) break;
    const Json& drawn = step["options"]["validation"];
    if (drawn["draw"] != Json(kByHash) || drawn["seed"] != Json(seed)) continue;
    // A merge in place adds no step, and may have joined both sides.
    if (side != nullptr && *side != step["options"]["split"]) return false;
    side = &step["options"]["split"];
  }
  return side != nullptr;
}

void check_both_sides(const std::vector<bool>& is_validation, double fraction) {
  const auto held_out = static_cast<std::uint64_t>(std::ranges::count(is_validation, true));
  if (held_out != 0 && held_out != is_validation.size()) return;
  throw DatasetError(
      fmt::format("a validation share of {} leaves none of {} to {}", fraction,
                  count_of(is_validation.size(), "row"), held_out == 0 ? "validate on" : "train on"),
      "A record's side depends on its content alone, and copies go together. Choose another share or seed.");
}

}  // namespace tokenmill
