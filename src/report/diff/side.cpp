#include "report/diff/side.h"

#include <filesystem>

#include "report/diff/snapshot_file.h"
#include "store/dataset_reader.h"

namespace tokenmill::diff {

namespace fs = std::filesystem;

std::vector<Side> Side::open(const DatasetName& name) {
  if (const auto* const dataset = std::get_if<Dataset>(&name)) return {{"", rows_of(*dataset), *dataset}};
  const fs::path path = std::get<std::string>(name);
  if (fs::exists(path) && !fs::is_directory(path) && !find_pair(path) && path.extension() != ".bin" &&
      path.extension() != ".idx")
    return {{"", read_snapshot(path)}};
  std::vector<Side> sides;
  for (const auto& [split, rows] : open_splits(path)) sides.push_back({split, rows, *rows->dataset()});
  return sides;
}

bool Side::is_partial() const { return !dataset || metadata_of(*dataset).is_pair(); }

std::optional<Origin> Side::origin(std::uint64_t row) const {
  return dataset ? dataset->origin(row) : std::nullopt;
}

void Side::release() const {
  if (dataset) DatasetReader(*dataset).release();
}

std::optional<std::uint64_t> first_other_boundary(const Dataset& one, const Dataset& other) {
  constexpr std::uint64_t kBoundariesPerRelease = 1 << 20;
  const DatasetReader left(one);
  const DatasetReader right(other);
  for (std::uint64_t document = 0;; ++document) {
    const std::uint64_t first = left.document_start(document);
    const std::uint64_t second = right.document_start(document);
    if (first != second) return std::min(first, second);
    if (first == one.size()) return std::nullopt;
    if (document % kBoundariesPerRelease != 0) continue;
    left.release();
    right.release();
  }
}

}  // namespace tokenmill::diff
