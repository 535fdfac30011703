#include "store/stored_dataset.h"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "base/printable.h"
#include "base/text.h"
#include "store/remote/locations.h"
#include "store/remote/mirror.h"
#include "store/remote/url.h"
#include "store/replace.h"
#include "store/upload/rebuilt_parts.h"
#include "store/upload/upload_mark.h"
#include "tokenmill/error.h"

namespace tokenmill {
namespace {

namespace fs = std::filesystem;

/// Opens the files that a part lists: in `folder`, or without one by the dataset's range reads.
struct PartFiles {
  const StoredDataset& dataset;
  const File* folder;
  const Part& part;
  const StoredPart& opened;

  CheckedFile open(std::string_view name) const {
    const fs::path inner = (fs::path(part.folder) / name).lexically_normal();
    const auto shown = [&] {
      return printable(folder != nullptr ? (folder->path() / inner).lexically_normal().string()
                                         : (dataset.path / inner).string());
    };
    const auto listed = part.files.find(name);
    if (listed == part.files.end())
      throw DatasetError("the manifest does not list " + shown(), kDamageRemedy);
    const Checksum& expected = listed->second;
    std::optional<CheckedFile> file;
    if (folder != nullptr) {
      file = map_if_present(inner);
    } else if (ReadAt read_at = dataset.ranges(inner)) {
      file.emplace(std::move(read_at), expected.bytes, shown());
    }
    if (!file) throw DatasetError(shown() + " is missing", kDamageRemedy);
    if (file->bytes().size() != expected.bytes) {
      throw DatasetError(fmt::format("{} has {}, but the manifest says {}", shown(),
                                     count_of(file->bytes().size(), "byte"), with_commas(expected.bytes)),
                         kDamageRemedy);
    }
    if (expected.blocks_at) file->check_against(opened.block_checksums, *expected.blocks_at);
    return std::move(*file);
  }

  std::optional<CheckedFile> map_if_present(const fs::path& inner) const try {
    return CheckedFile(folder->open_inside(inner));
  } catch (const fs::filesystem_error& error) {
    if (error.code() != std::errc::no_such_file_or_directory) throw;
    return std::nullopt;
  }
};

std::shared_ptr<const PairIndex> open_index(const PartFiles& files, const Column& column) {
  const std::vector<Column>& columns = files.dataset.manifest.columns;
  const StoredPart& opened = files.opened;
  if (has_own_index(column)) {
    auto index = std::make_shared<PairIndex>(files.open(column.name + ".idx"));
    if (index->dtype() == column.dtype) return index;
    throw DatasetError("the index and the manifest disagree on the dtype of " + quote(column.name),
                       kDamageRemedy);
  }
  if (column.layout == ColumnLayout::fixed) return nullptr;
  for (std::size_t i = 0; i < opened.columns.size(); ++i) {
    if (columns[i].name == column.index && opened.columns[i].index()) return opened.columns[i].index();
  }
  throw DatasetError("the column " + quote(column.name) + " shares the index of no earlier column",
                     kDamageRemedy);
}

void check_not_rebuilt(const File& folder, const Part& part) {
  const fs::path inner = fs::path(part.folder) / kManifestFile;
  if (part.folder == "." || !fs::exists(folder.path() / inner)) return;
  check_as_merged(folder.path() / part.folder, MappedFile(folder.open_inside(inner)).bytes(), part);
}

/// The folder may be a copy of a remote one that was being replaced.
std::optional<std::string> manifest_in(const File& folder) {
  return manifest_in_force(folder.path(), std::string(MappedFile(folder.open_inside(kManifestFile)).bytes()));
}

/// Gives the last part its place after the others.
void count_last_part(StoredDataset& dataset) {
  StoredPart& part = *dataset.parts.back();
  const ColumnReader& ids = part.columns[0];
  part.number = dataset.parts.size() - 1;
  part.first_row = std::exchange(dataset.rows, dataset.rows + ids.index()->sequences());
  part.first_token = std::exchange(dataset.tokens, dataset.tokens + ids.numbers());
  part.first_document = std::exchange(dataset.documents, dataset.documents + ids.index()->documents());
}

/// `folder` is as in PartFiles.
void load_parts(const File* folder, StoredDataset& dataset) {
  dataset.manifest = Manifest::parse(dataset.manifest_text,
                                     (folder != nullptr ? folder->path() : dataset.path) / kManifestFile);
  if (dataset.manifest.tokenizer) dataset.id_limit = dataset.manifest.tokenizer->id_limit;
  for (const Part& part : dataset.manifest.parts) {
    if (folder != nullptr) check_not_rebuilt(*folder, part);
    StoredPart& opened = *dataset.parts.emplace_back(std::make_shared<StoredPart>());
    const PartFiles files{dataset, folder, part, opened};
    if (part.files.contains(kBlockChecksumsFile)) opened.block_checksums = files.open(kBlockChecksumsFile);
    for (const Column& column : dataset.manifest.columns) {
      auto index = open_index(files, column);
      opened.columns.emplace_back(column, part.rows, files.open(column.name + ".bin"), std::move(index));
      if (column.name == dataset.manifest.numbered) opened.columns.back().number_rows(dataset.rows);
    }
    count_last_part(dataset);
    opened.lines_before = part.lines_before;
    const bool has_origins = part.files.contains(kOriginFile);
    if (has_origins || part.files.contains(kSourcesFile)) {
      opened.source_lines = files.open(kSourcesFile);
      opened.source_lines_checksum = part.files.find(kSourcesFile)->second.xxh128;
    }
    if (!has_origins) continue;
    opened.origins = files.open(kOriginFile);
    if (opened.origins.bytes().size() / sizeof(std::uint64_t) != part.rows) {
      throw DatasetError(fmt::format("{} does not have one entry for each row", kOriginFile), kDamageRemedy);
    }
  }
}

/// Other tools may write or extend a manifest, and then it has no checksum, or not as its last line.
void check_manifest_checksum(const StoredDataset& dataset) {
  const std::string_view text = dataset.manifest_text;
  const bool is_checked = std::ranges::any_of(
      dataset.parts, [](const auto& part) { return !part->block_checksums.bytes().empty(); });
  if (!is_checked || text.find("\n  \"xxh128\": \"") == text.npos || !text.ends_with("\"\n}\n") ||
      matches_checksum(text))
    return;
  throw DatasetError(
      printable((dataset.path / kManifestFile).string()) + " is damaged: it does not match its checksum",
      kDamageRemedy);
}

/// The manifest that lists a pair as one of its columns, with block checksums.
std::optional<Manifest> manifest_beside(const fs::path& prefix) try {
  const fs::path file = prefix.parent_path() / kManifestFile;
  if (!fs::is_regular_file(file)) return std::nullopt;
  Manifest manifest = Manifest::parse(read_file(file), file);
  if (manifest.parts.size() != 1 || manifest.parts[0].folder != ".") return std::nullopt;
  const Checksums& files = manifest.parts[0].files;
  const std::string name = prefix.filename();
  const bool is_listed = files.contains(name + ".bin") && files.contains(name + ".idx");
  return is_listed && files.contains(kBlockChecksumsFile) ? std::optional(std::move(manifest)) : std::nullopt;
} catch (const DatasetError&) {
  return std::nullopt;
}

void load_pair(StoredDataset& dataset) {
  StoredPart& part = *dataset.parts.emplace_back(std::make_shared<StoredPart>());
  const fs::path folder = dataset.path.has_parent_path() ? dataset.path.parent_path() : ".";
  // Megatron's users copy a pair and its manifest alone, so the checksums may be absent.
  const auto beside = fs::exists(folder / kBlockChecksumsFile) ? manifest_beside(dataset.path) : std::nullopt;
  const auto open_listed = [&](std::string_view name) {
    const File opened = File::open(folder);
    return PartFiles{dataset, &opened, beside->parts[0], part}.open(name);
  };
  if (beside) {
    part.block_checksums = open_listed(kBlockChecksumsFile);
    if (beside->tokenizer && dataset.path.filename() == kInputIds && !dataset.id_limit)
      dataset.id_limit = beside->tokenizer->id_limit;
  }
  const auto open_half = [&](const char* extension) {
    if (!beside) return CheckedFile(File::open(dataset.path.string() + extension));
    return open_listed(dataset.path.filename().string() + extension);
  };
  auto index = std::make_shared<PairIndex>(open_half(".idx"));
  const Column& column = dataset.manifest.columns.emplace_back(
      Column{std::string(kInputIds), ColumnLayout::ragged, index->dtype()});
  part.columns.emplace_back(column, index->sequences(), open_half(".bin"), index);
  count_last_part(dataset);
  complete_roles(dataset.manifest);
}

/// Whether the later manifest still lists all files of the earlier one, as it does after an append.
bool has_grown_into(const Manifest& earlier, std::string_view later_text) try {
  const Manifest later = Manifest::parse(later_text, kManifestFile);
  const Checksums files = later.all_files();
  return later.parts.size() > earlier.parts.size() &&
         std::ranges::all_of(earlier.all_files(), [&](const auto& file) {
           return files.contains(file.first) && files.at(file.first).xxh128 == file.second.xxh128;
         });
} catch (const DatasetError&) {
  return false;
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

const std::vector<Source>& StoredPart::sources() const {
  const std::lock_guard lock(mutex_);
  if (sources_) return *sources_;
  source_lines.check_present(0, source_lines.bytes().size());
  if (!source_lines_checksum.empty() && hash128(source_lines.bytes()) != source_lines_checksum)
    throw DatasetError(source_lines.name() + " is damaged: it does not match its checksum", kDamageRemedy);
  return sources_.emplace(parse_sources(source_lines.bytes()));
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

std::shared_ptr<const StoredDataset> StoredDataset::open(const fs::path& path,
                                                         std::optional<std::uint64_t> id_limit) {
  if (is_url(path.native())) return open(fetch_dataset(path), id_limit);
  while (true) {
    auto dataset = std::make_shared<StoredDataset>();
    dataset->id_limit = id_limit;
    const std::optional<File> folder = open_published(path);
    const std::optional<fs::path> found = folder ? path : find_pair(path);
    if (!found) explain_absence(path);
    dataset->path = *found;
    dataset->absolute_path = fs::absolute(*found);
    const std::optional<File> manifest =
        folder ? File::open_if_present(folder->path() / kManifestFile) : std::nullopt;
    if (folder && !manifest) continue;
    try {
      if (folder) dataset->manifest_text = MappedFile(folder->open_inside(kManifestFile)).bytes();
      folder ? load_parts(&*folder, *dataset) : load_pair(*dataset);
      check_manifest_checksum(*dataset);
      // Where a folder's files are replaced one by one, the later ones could be another dataset's.
      if (folder) dataset->open_folder();
      return dataset;
    } catch (const std::runtime_error&) {
      // A build that published meanwhile removes the old files under our hands; the new ones will do.
      if (!folder) throw;
      const std::optional<File> now = open_published(path);
      if (now && now->path() == folder->path() && folder->is_in_place() && manifest->is_in_place()) throw;
    }
  }
}

File StoredDataset::open_folder() const {
  // Messages name the path as it was given, unless the process has changed its folder since.
  std::optional<File> folder = open_published(fs::absolute(path) == absolute_path ? path : absolute_path);
  if (folder) {
    const std::string now = manifest_in(*folder).value_or("");
    if (now == manifest_text || has_grown_into(manifest, now)) return std::move(*folder);
  }
  throw DatasetError(printable(path.string()) + " has been replaced since it was opened", "Open it again.");
}

std::shared_ptr<const StoredDataset> StoredDataset::open_by_ranges(const std::string& name,
                                                                   FileOpener files) {
  auto dataset = std::make_shared<StoredDataset>();
  dataset->path = dataset->absolute_path = name;
  dataset->ranges = std::move(files);
  const ReadAt manifest = dataset->ranges(std::string(kManifestFile));
  if (!manifest) throw DatasetError(printable(name) + " is not a dataset: it has no manifest.json");
  dataset->manifest_text = read_all(manifest);
  load_parts(nullptr, *dataset);
  check_manifest_checksum(*dataset);
  return dataset;
}

void StoredDataset::refuse_row(std::uint64_t row) const {
  throw std::out_of_range(fmt::format("no row {} in a dataset of {}", row, count_of(rows, "row")));
}

}  // namespace tokenmill
