#include "report/diff/side.h"

#include "report/diff/snapshot_file.h"
#include "store/outputs.h"
#include "store/stored_dataset.h"

namespace tokenmill::diff {
namespace {

namespace fs = std::filesystem;

constexpr std::uint64_t kBoundariesPerRelease = 1 << 20;

/// Walks the rows at which documents start, through all parts.
class DocumentStarts {
 public:
  explicit DocumentStarts(const Dataset& dataset) : stored_(dataset.stored()) {}

  /// After the last, the count of rows.
  std::uint64_t next() {
    for (; part_ < stored_.parts.size(); ++part_, document_ = 0) {
      const StoredPart& part = *stored_.parts[part_];
      const PairIndex* index = part.columns[0].index().get();
      if (index == nullptr || document_ == index->documents()) continue;
      if (document_ % kBoundariesPerRelease == 0) index->release();
      return part.first_row + index->boundary(document_++);
    }
    return stored_.rows;
  }

 private:
  const StoredDataset& stored_;
  std::size_t part_ = 0;
  std::uint64_t document_ = 0;
};

}  // namespace

std::vector<Side> Side::open(const fs::path& path) {
  if (fs::exists(path) && !fs::is_directory(path) && !find_pair(path) && path.extension() != ".bin" &&
      path.extension() != ".idx")
    return {{"", read_snapshot(path)}};
  std::vector<std::string> splits = splits_in(path);
  if (splits.empty()) splits.emplace_back();
  std::vector<Side> sides;
  for (const std::string& split : splits) {
    const Dataset dataset = Dataset::open(split.empty() ? path : path / split);
    sides.push_back({split, rows_of(dataset), dataset});
  }
  return sides;
}

bool Side::is_partial() const { return !dataset || dataset->stored().is_pair(); }

std::optional<Origin> Side::origin(std::uint64_t row) const {
  return dataset ? dataset->origin(row) : std::nullopt;
}

void Side::release() const {
  if (!dataset) return;
  for (const auto& part : dataset->stored().parts) {
    MappedFile::release(part->origins.bytes());
    for (const ColumnReader& column : part->columns) {
      column.release();
      if (column.index()) column.index()->release();
    }
  }
}

std::optional<std::uint64_t> first_other_boundary(const Dataset& one, const Dataset& other) {
  DocumentStarts left(one);
  DocumentStarts right(other);
  while (true) {
    const std::uint64_t first = left.next();
    const std::uint64_t second = right.next();
    if (first != second) return std::min(first, second);
    if (first == one.size()) return std::nullopt;
  }
}

}  // namespace tokenmill::diff
