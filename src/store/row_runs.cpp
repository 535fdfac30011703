#include "store/row_runs.h"

#include "store/stored_dataset.h"

namespace tokenmill {

std::optional<Cell> read_run(const Dataset& dataset, std::uint64_t first, std::uint64_t last) {
  const StoredDataset& stored = dataset.stored();
  if (!stored.manifest.tokenizer || (stored.view && !stored.view->rows.listed.empty())) return std::nullopt;
  const StoredDataset::Place from = stored.locate(first);
  const StoredDataset::Place to = stored.locate(last);
  const ColumnReader& ids = from.part.columns.front();
  if (&from.part != &to.part || !ids.file().has_checksums()) return std::nullopt;
  const std::uint64_t begin = ids.bytes_of_cell(from.row).begin;
  const std::uint64_t end = ids.bytes_of_cell(to.row).end;
  if (end < begin) return std::nullopt;
  const std::size_t width = size_of(dataset.columns()[0].dtype);
  return ids.run(begin / width, (end - begin) / width);
}

}  // namespace tokenmill
