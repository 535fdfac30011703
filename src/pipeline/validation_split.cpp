#include "pipeline/validation_split.h"

#include <algorithm>
#include <array>
#include <random>
#include <vector>

#include "base/pcg_shuffle.h"
#include "base/text.h"
#include "store/dataset_reader.h"
#include "store/record_counts.h"
#include "tokenmill/error.h"

namespace tokenmill {
namespace {

namespace fs = std::filesystem;

std::vector<bool> draw_validation(std::uint64_t records, double share, std::uint32_t seed) {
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

/// For each row, whether its record is drawn.
std::vector<bool> validation_rows(const Dataset& whole, ValidationShare share) {
  const DatasetReader reader(whole);
  const std::uint64_t records = RecordCounts::from_json(reader.manifest().records).kept;
  std::vector<bool> starts(whole.size(), true);
  // Records can share a line, as in a JSON list, so origins count only where rows outnumber records.
  const bool has_long_records = records != whole.size() && reader.manifest().has_origins();
  for (std::uint64_t row = 1; has_long_records && row < whole.size(); ++row)
    starts[row] = reader.origin_entry(row) != reader.origin_entry(row - 1);
  const std::uint64_t found = std::ranges::count(starts, true);
  if (has_long_records && found != records) {
    throw DatasetError("a validation share cannot tell apart records that share a line and have several rows",
                       "Write one record on each line, as `jq -c '.[]'` does.");
  }
  const std::vector<bool> is_drawn = draw_validation(found, share.fraction, share.seed);
  std::vector<bool> rows(whole.size());
  for (std::uint64_t row = 0, record = 0; row < rows.size(); ++row) {
    record += starts[row] ? 1 : 0;
    rows[row] = is_drawn[record - 1];
  }
  return rows;
}

class TakeSplit final : public Operation {
 public:
  TakeSplit(const Dataset& whole, std::string_view split, ValidationShare share,
            const std::vector<bool>& is_validation)
      : plan_{"split",
              Json::object({{"split", split}, {"validation", share.to_json()}}),
              {Member::of(rows_of(whole))}},
        is_validation_(is_validation),
        takes_validation_(split == kValidationSplit) {
    // Only the train split keeps the build's dropped records and counters.
    plan_.inherits_record_counts = !takes_validation_;
  }

  const OperationPlan& plan() const override { return plan_; }

  void choose(std::uint64_t first, std::uint64_t end, RowSink& sink) const override {
    for (std::uint64_t row = first; row < end; ++row)
      is_validation_[row] == takes_validation_ ? sink.keep(row) : sink.pass(row);
  }

  /// The split is part of the build, which finds its output again by this.
  void describe(std::span<const Source> /*sources*/, Manifest& manifest) const override {
    manifest.build = plan_.inputs[0].manifest.build;
  }

 private:
  OperationPlan plan_;
  const std::vector<bool>& is_validation_;
  bool takes_validation_;
};

}  // namespace

void split_off_validation(Staging& staging, ValidationShare share, const RewriteOptions& options) {
  if (!fs::exists(unsplit_folder(staging))) {
    rename_path(staging.folder(), unsplit_folder(staging));
    File::open(staging.scratch()).sync();
  }
  const Dataset whole = Dataset::open(unsplit_folder(staging));
  const std::array splits{std::string(kTrainSplit), std::string(kValidationSplit)};
  try {
    const std::vector<bool> is_validation = validation_rows(whole, share);
    for (const std::string& split : splits) {
      TakeSplit operation(whole, split, share, is_validation);
      const Rewrite rewrite(operation, options);
      const fs::path output = staging.scratch() / split;
      if (rewrite.has_made(output)) continue;
      Staging own(output, [&] { options.poll(); });
      rewrite.fill(own);
      own.publish_as(output);
    }
  } catch (const DatasetError&) {
    // A later run would fail in the same way.
    staging.keep(false);
    throw;
  }
  // A killed run may have left some of the splits here, or of the dataset that they replaced.
  fs::remove_all(staging.folder());
  fs::create_directory(staging.folder());
  for (const std::string& split : splits) rename_path(staging.scratch() / split, staging.folder() / split);
  write_manifest_of_splits(staging.folder(), manifest_of(whole).kind, splits);
}

}  // namespace tokenmill
