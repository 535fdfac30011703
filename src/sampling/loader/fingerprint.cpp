#include "sampling/loader/fingerprint.h"

#include <algorithm>
#include <cstdint>

#include "base/hash.h"
#include "store/dataset_reader.h"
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
  const char* start = rows == 0 ? nullptr : reader.read(0, 0, 0, 0).bytes().data();
  for (std::uint64_t i = 0, row = 0; i < kSampledRuns; ++i) {
    const std::uint64_t first = (rows - run) * i / (kSampledRuns - 1);
    for (row = std::max(row, first); row < first + run; ++row) {
      const std::string_view bytes = reader.read_any_ids(row).bytes();
      hasher.update(std::to_string(bytes.data() - start) + ' ' + std::to_string(bytes.size()) + ' ');
      hasher.update(bytes.substr(0, kBytesOfRow));
    }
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
