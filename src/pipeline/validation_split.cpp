#include "pipeline/validation_split.h"

#include <algorithm>
#include <array>
#include <random>
#include <utility>

#include "base/pcg_shuffle.h"
#include "base/text.h"
#include "store/account.h"
#include "store/dataset_writer.h"
#include "store/stored_dataset.h"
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

/// For each row, whether it is the first of its record.
std::vector<bool> record_starts(const StoredDataset& whole) {
  const StoredPart& part = *whole.parts[0];
  // Records can share a line, as in a JSON list, so origins count only where rows outnumber records.
  const std::uint64_t records = Account::from_json(whole.manifest.records).kept;
  std::vector<bool> starts(whole.rows, true);
  for (std::uint64_t row = 1; records != whole.rows && row < whole.rows; ++row)
    starts[row] = part.origin_entry(row) != part.origin_entry(row - 1);
  if (std::cmp_not_equal(std::ranges::count(starts, true), records)) {
    throw DatasetError("a validation share cannot tell apart records that share a line and have several rows",
                       "Write one record on each line, as `jq -c '.[]'` does.");
  }
  return starts;
}

struct Split {
  const StoredDataset& whole;
  const std::vector<bool>& starts;
  const std::vector<bool>& is_drawn;
  const std::function<void()>& poll;

  /// Adds the rows' records and tokens to the account.
  void copy_rows(bool drawn, DatasetWriter& writer, Account& account) const {
    constexpr std::size_t kBatchBytes = 1 << 20;
    const StoredPart& part = *whole.parts[0];
    RowBatch batch(whole.manifest.columns.begin(), whole.manifest.columns.end());
    std::vector<std::uint64_t> origins;
    const auto flush = [&] {
      account.tokens += batch[0].numbers();
      writer.append(batch, origins);
      for (ColumnBatch& column : batch) column.rewind({});
      for (const ColumnReader& column : part.columns) column.release();
      origins.clear();
      poll();
    };
    for (std::uint64_t row = 0, records = 0; row < whole.rows; ++row) {
      records += starts[row] ? 1 : 0;
      if (is_drawn[records - 1] != drawn) continue;
      account.kept += starts[row] ? 1 : 0;
      for (std::size_t i = 0; i < batch.size(); ++i) {
        batch[i].append_bytes(part.columns[i].cell(row).bytes());
        batch[i].end_row();
      }
      origins.push_back(part.origin_entry(row));
      if (batch[0].data().size() >= kBatchBytes) flush();
    }
    flush();
  }

  /// What was dropped and counted is told once, with the training rows.
  void write(bool drawn, const fs::path& output) const {
    Staging staging(output, poll);
    Manifest manifest = whole.manifest;
    DatasetWriter writer(staging, manifest.columns);
    writer.copy_tokenizer(whole);
    if (drawn) {
      for (const Source& source : whole.parts[0]->sources()) writer.add_source(source);
    } else {
      writer.copy_sources_and_dropped(whole, 0);
    }
    Account account = drawn ? Account() : Account::from_json(manifest.records);
    account.kept = account.tokens = 0;
    copy_rows(drawn, writer, account);
    manifest.records = account.to_json();
    manifest.parts.clear();
    writer.finish(std::move(manifest));
    staging.publish_as(output);
  }
};

}  // namespace

void split_off_validation(const Staging& staging, double share, std::uint32_t seed,
                          const std::function<void()>& poll) {
  const fs::path moved = staging.scratch() / "whole";
  fs::remove_all(moved);
  fs::rename(staging.folder(), moved);
  fs::create_directory(staging.folder());
  const Dataset whole = Dataset::open(moved);
  const std::vector<bool> starts = record_starts(whole.stored());
  const std::vector<bool> is_drawn = draw_validation(std::ranges::count(starts, true), share, seed);
  const Split split{whole.stored(), starts, is_drawn, poll};
  split.write(false, staging.folder() / kTrainSplit);
  split.write(true, staging.folder() / kValidationSplit);
  write_manifest_of_splits(staging.folder(), whole.stored().manifest.kind,
                           std::array{std::string(kTrainSplit), std::string(kValidationSplit)});
}

}  // namespace tokenmill
