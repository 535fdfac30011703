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
  const char* const begin = ids.cell(from.row, 0, 0).bytes().data();
  const Cell end = ids.cell(to.row, UINT64_MAX);
  if (end.bytes().data() < begin) return std::nullopt;
  const auto bytes = static_cast<std::uint64_t>(end.bytes().data() - begin);
  ids.file().check(static_cast<std::uint64_t>(begin - ids.file().bytes().data()), bytes);
  return Cell{begin, bytes / size_of(end.dtype), end.dtype};
}

}  // namespace tokenmill
