#include "store/stored_dataset.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <stdexcept>

#include "base/printable.h"
#include "base/text.h"
#include "store/remote/mirror.h"
#include "store/remote/url.h"
#include "store/staging.h"
#include "tokenmill/error.h"

namespace tokenmill {
namespace {

namespace fs = std::filesystem;

constexpr const char* kRebuild = "Copy the dataset again, or build it with --force.";

File open_listed(const File& folder, const Part& part, std::string_view name) {
  const fs::path inner = fs::path(part.folder) / name;
  const auto shown = [&] { return printable((folder.path() / inner).lexically_normal().string()); };
  const auto listed = part.files.find(name);
  if (listed == part.files.end()) throw DatasetError("the manifest does not list " + shown(), kRebuild);
  try {
    File file = folder.open_inside(inner);
    if (file.size() == listed->second.bytes) return file;
    throw DatasetError(fmt::format("{} has {}, but the manifest says {}", shown(),
                                   count_of(file.size(), "byte"), with_commas(listed->second.bytes)),
                       kRebuild);
  } catch (const fs::filesystem_error& error) {
    if (error.code() != std::errc::no_such_file_or_directory) throw;
    throw DatasetError(shown() + " is missing", kRebuild);
  }
}

std::shared_ptr<const PairIndex> open_index(const File& folder, const Part& part, const Column& column,
                                            const std::vector<Column>& columns, const StoredPart& opened) {
  if (has_own_index(column)) {
    auto index = std::make_shared<PairIndex>(open_listed(folder, part, column.name + ".idx"));
    if (index->dtype() == column.dtype) return index;
    throw DatasetError("the index and the manifest disagree on the dtype of " + quote(column.name), kRebuild);
  }
  if (column.layout == ColumnLayout::fixed) return nullptr;
  for (std::size_t i = 0; i < opened.columns.size(); ++i) {
    if (columns[i].name == column.index && opened.columns[i].index()) return opened.columns[i].index();
  }
  throw DatasetError("the column " + quote(column.name) + " shares the index of no earlier column", kRebuild);
}

/// A part that is a dataset itself may have been built anew, and its files may have their old sizes.
void check_not_rebuilt(const File& folder, const Part& part) {
  const fs::path inner = fs::path(part.folder) / kManifestFile;
  if (part.folder == "." || !fs::exists(folder.path() / inner)) return;
  const MappedFile own(folder.open_inside(inner));
  const auto is_listed = [&](const auto& file) {
    return own.bytes().find(file.second.xxh128) != std::string::npos;
  };
  if (std::ranges::all_of(part.files, is_listed)) return;
  throw DatasetError(printable((folder.path() / part.folder).string()) + " has changed since it was merged",
                     "Run `tokenmill merge --in-place` on its folder again.");
}

void load_folder(StoredDataset& dataset) {
  const File& folder = dataset.folder;
  const File manifest = folder.open_inside(kManifestFile);
  dataset.manifest_text = MappedFile(manifest).bytes();
  dataset.manifest = Manifest::parse(dataset.manifest_text, manifest.path());
  for (const Part& part : dataset.manifest.parts) {
    check_not_rebuilt(folder, part);
    StoredPart& opened = *dataset.parts.emplace_back(std::make_unique<StoredPart>());
    opened.first_row = std::exchange(dataset.rows, dataset.rows + part.rows);
    for (const Column& column : dataset.manifest.columns) {
      auto index = open_index(folder, part, column, dataset.manifest.columns, opened);
      opened.columns.emplace_back(column, part.rows, open_listed(folder, part, column.name + ".bin"),
                                  std::move(index));
      if (column.name == dataset.manifest.numbered) opened.columns.back().number_rows(opened.first_row);
    }
    opened.lines_before = part.lines_before;
    const bool has_origins = part.files.contains(kOriginFile);
    if (has_origins || part.files.contains(kSourcesFile))
      opened.source_lines = MappedFile(open_listed(folder, part, kSourcesFile));
    if (!has_origins) continue;
    opened.origins = MappedFile(open_listed(folder, part, kOriginFile));
    if (opened.origins.bytes().size() / sizeof(std::uint64_t) != part.rows) {
      throw DatasetError(fmt::format("{} does not have one entry for each row", kOriginFile), kRebuild);
    }
  }
}

void load_pair(StoredDataset& dataset) {
  auto index = std::make_shared<PairIndex>(File::open(dataset.path.string() + ".idx"));
  dataset.rows = index->sequences();
  const Column& column = dataset.manifest.columns.emplace_back(
      Column{std::string(kInputIds), ColumnLayout::ragged, index->dtype()});
  dataset.parts.emplace_back(std::make_unique<StoredPart>())
      ->columns.emplace_back(column, dataset.rows, File::open(dataset.path.string() + ".bin"),
                             std::move(index));
}

[[noreturn]] void explain_absence(const fs::path& path) {
  const std::string shown = printable(path.string());
  for (const char* half : {".bin", ".idx"}) {
    if (path.extension() == half ? fs::exists(path) : fs::exists(path.string() + half)) {
      throw DatasetError(shown + " is half a Megatron pair: it needs both a .bin and an .idx file");
    }
  }
  if (!fs::exists(path)) {
    throw fs::filesystem_error("cannot open", path,
                               std::make_error_code(std::errc::no_such_file_or_directory));
  }
  std::vector<std::string> inside;
  if (fs::is_directory(path)) {
    for (const fs::path& entry : fs::directory_iterator(path)) {
      if (is_dataset_folder(entry) || entry.extension() == ".idx")
        inside.push_back(entry.filename().string());
    }
  }
  std::ranges::sort(inside);
  throw DatasetError(shown + " is not a dataset",
                     inside.empty() ? "Give a folder with a manifest.json, or the prefix of a .bin/.idx pair."
                                    : "Give one of those inside it: " + quote_list(inside));
}

}  // namespace

std::uint64_t StoredPart::origin_entry(std::uint64_t row) const {
  std::uint64_t entry = 0;
  std::memcpy(&entry, &origins.bytes()[row * sizeof(entry)], sizeof(entry));
  return entry >> kOriginLineBits == 0 ? entry + lines_before : entry;
}

const std::vector<Source>& StoredPart::sources() const {
  const std::lock_guard lock(mutex_);
  if (!sources_) sources_ = parse_sources(source_lines.bytes());
  return *sources_;
}

std::optional<fs::path> find_pair(const fs::path& path) {
  const auto is_prefix = [](const fs::path& prefix) {
    std::error_code ignored;
    return fs::is_regular_file(prefix.string() + ".idx", ignored) &&
           fs::is_regular_file(prefix.string() + ".bin", ignored);
  };
  if (is_prefix(path)) return path;
  if (path.extension() != ".bin" && path.extension() != ".idx") return std::nullopt;
  fs::path prefix = fs::path(path).replace_extension();
  return is_prefix(prefix) ? std::optional(std::move(prefix)) : std::nullopt;
}

std::shared_ptr<const StoredDataset> StoredDataset::open(const fs::path& path) {
  if (is_url(path.native())) return open(fetch_dataset(path));
  while (true) {
    auto dataset = std::make_shared<StoredDataset>();
    dataset->path = path;
    if (std::optional<File> folder = open_published(path)) {
      dataset->folder = std::move(*folder);
    } else {
      const std::optional<fs::path> prefix = find_pair(path);
      if (!prefix) explain_absence(path);
      dataset->path = *prefix;
      load_pair(*dataset);
      return dataset;
    }
    try {
      load_folder(*dataset);
      return dataset;
    } catch (const std::runtime_error&) {
      // A build that published meanwhile removes the old files under our hands; the new ones will do.
      if (dataset->folder.is_in_place()) throw;
    }
  }
}

const StoredPart& StoredDataset::part_of(std::uint64_t row) const {
  if (row >= rows)
    throw std::out_of_range(fmt::format("no row {} in a dataset of {}", row, count_of(rows, "row")));
  return **(std::ranges::upper_bound(parts, row, {}, [](const auto& part) { return part->first_row; }) - 1);
}

}  // namespace tokenmill
