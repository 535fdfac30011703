#include "sampling/loader/fingerprint.h"

#include <algorithm>
#include <cstdint>

#include "base/hash.h"
#include "store/read_plan.h"
#include "store/view.h"

namespace tokenmill {
namespace {

constexpr std::uint64_t kSampledRuns = 64;
constexpr std::uint64_t kRowsInRun = 64;
constexpr std::size_t kBytesOfRow = 16384;

void add_sampled_rows(const Dataset& dataset, Hasher& hasher) {
  const DatasetReader reader(dataset);
  const std::uint64_t rows = dataset.size();
  const std::uint64_t run = std::min(rows, kRowsInRun);
  std::vector<std::uint64_t> sampled;
  for (std::uint64_t i = 0, row = 0; i < kSampledRuns; ++i) {
    const std::uint64_t first = (rows - run) * i / (kSampledRuns - 1);
    for (row = std::max(row, first); row < first + run; ++row) sampled.push_back(row);
  }
  const std::uint64_t count = kBytesOfRow / size_of(dataset.columns()[0].dtype);
  ReadPlan plan;
  for (const std::uint64_t row : sampled) plan.add_entry(reader, row, 0);
  plan.start();
  for (const std::uint64_t row : sampled) plan.add_cell(reader, row, 0, 0, count);
  plan.start();
  for (const std::uint64_t row : sampled) {
    const ReadScope scope;
    const Cell start = reader.read_any_ids(row, 0, count);
    const auto offset = static_cast<std::int64_t>(reader.offset_of(row) - reader.offset_of(0));
    hasher.update(std::to_string(offset) + ' ' + std::to_string(reader.size(row) * size_of(start.dtype)) +
                  ' ');
    hasher.update(start.bytes());
  }
}

}  // namespace

std::string fingerprint_of(const Dataset& dataset) {
  Hasher hasher;
  if (metadata_of(dataset).is_pair()) add_sampled_rows(dataset, hasher);
  const RowList* const listed = rows_in_whole(dataset);
  const bool is_start = listed != nullptr && listed->listed.empty() && listed->first == 0;
  std::uint64_t rows = 0;
  for (const Part& part : manifest_of(dataset).parts) {
    for (const Column& column : dataset.columns()) {
      for (const char* extension : {".bin", ".idx"}) {
        const auto file = part.files.find(column.name + extension);
        if (file != part.files.end()) hasher.update(file->second.xxh128);
      }
    }
    rows += part.rows;
    // A view of the first parts is the dataset as it was before the others were appended.
    if (is_start && rows == dataset.size()) return hasher.hex();
  }
  hasher.update(metadata_of(dataset).view_id);
  return hasher.hex();
}

}  // namespace tokenmill
