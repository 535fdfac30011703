#include "store/record_rows.h"

#include <algorithm>
#include <utility>
#include <vector>

namespace tokenmill {

bool has_long_records(const Manifest& manifest) {
  return manifest.has_origins() && !manifest.records.is_null() &&
         manifest.records["kept"] != Json(manifest.rows());
}

void for_each_record(const DatasetReader& reader, const std::function<void()>& poll,
                     FunctionRef<void(std::span<const std::uint64_t>)> visit) {
  constexpr std::uint64_t kRowsPerPoll = 1 << 18;
  using Entry = std::pair<DatasetReader::OriginEntry, std::uint64_t>;
  const auto entry_of = [&](std::uint64_t row) {
    if (row % kRowsPerPoll == 0) {
      reader.release();
      poll();
    }
    return Entry{reader.origin_entry(row), row};
  };
  bool is_sorted = true;
  for (std::uint64_t row = 1; is_sorted && row < reader.rows(); ++row)
    is_sorted = entry_of(row - 1) < entry_of(row);
  std::vector<Entry> sorted;
  for (std::uint64_t row = 0; !is_sorted && row < reader.rows(); ++row) sorted.push_back(entry_of(row));
  std::ranges::sort(sorted);

  std::vector<std::uint64_t> rows;
  DatasetReader::OriginEntry last{};
  for (std::uint64_t i = 0; i < reader.rows(); ++i) {
    const auto [origin, row] = is_sorted ? entry_of(i) : sorted[i];
    if (!rows.empty() && origin != last) {
      visit(rows);
      rows.clear();
    }
    last = origin;
    rows.push_back(row);
  }
  if (!rows.empty()) visit(rows);
}

}  // namespace tokenmill
