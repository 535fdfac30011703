#include "store/stored_dataset.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <stdexcept>

#include "base/printable.h"
#include "base/text.h"
#include "store/id_range.h"
#include "store/remote/mirror.h"
#include "store/remote/url.h"
#include "store/replace.h"
#include "tokenmill/error.h"

namespace tokenmill {
namespace {

namespace fs = std::filesystem;

File open_listed(const File& folder, const Part& part, std::string_view name) {
  const fs::path inner = fs::path(part.folder) / name;
  const auto shown = [&] { return printable((folder.path() / inner).lexically_normal().string()); };
  const auto listed = part.files.find(name);
  if (listed == part.files.end()) throw DatasetError("the manifest does not list " + shown(), kDamageRemedy);
  try {
    File file = folder.open_inside(inner);
    if (file.size() == listed->second.bytes) return file;
    throw DatasetError(fmt::format("{} has {}, but the manifest says {}", shown(),
                                   count_of(file.size(), "byte"), with_commas(listed->second.bytes)),
                       kDamageRemedy);
  } catch (const fs::filesystem_error& error) {
    if (error.code() != std::errc::no_such_file_or_directory) throw;
    throw DatasetError(shown() + " is missing", kDamageRemedy);
  }
}

CheckedFile open_checked(const File& folder, const Part& part, const StoredPart& opened,
                         std::string_view name) {
  const File file = open_listed(folder, part, name);
  const std::optional<std::uint64_t> start = part.files.find(name)->second.blocks_at;
  if (!start) return CheckedFile(file);
  const std::string_view checksums = opened.block_checksums.bytes();
  if (*start > checksums.size() ||
      blocks_in(file.size()) * sizeof(BlockChecksum) > checksums.size() - *start) {
    throw DatasetError(fmt::format("{} lacks the checksums of {}", kBlockChecksumsFile,
                                   printable(file.path().lexically_normal().string())),
                       kDamageRemedy);
  }
  return CheckedFile(file, checksums.data() + *start);
}

std::shared_ptr<const PairIndex> open_index(const File& folder, const Part& part, const Column& column,
                                            const std::vector<Column>& columns, const StoredPart& opened) {
  if (has_own_index(column)) {
    auto index = std::make_shared<PairIndex>(open_checked(folder, part, opened, column.name + ".idx"));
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

void load_folder(const File& folder, StoredDataset& dataset) {
  const File manifest = folder.open_inside(kManifestFile);
  dataset.manifest_text = MappedFile(manifest).bytes();
  dataset.manifest = Manifest::parse(dataset.manifest_text, manifest.path());
  if (dataset.manifest.tokenizer) dataset.id_limit = dataset.manifest.tokenizer->id_limit;
  for (const Part& part : dataset.manifest.parts) {
    check_not_rebuilt(folder, part);
    StoredPart& opened = *dataset.parts.emplace_back(std::make_unique<StoredPart>());
    opened.first_row = std::exchange(dataset.rows, dataset.rows + part.rows);
    if (part.files.contains(kBlockChecksumsFile))
      opened.block_checksums = MappedFile(open_listed(folder, part, kBlockChecksumsFile));
    for (const Column& column : dataset.manifest.columns) {
      auto index = open_index(folder, part, column, dataset.manifest.columns, opened);
      opened.columns.emplace_back(column, part.rows, open_checked(folder, part, opened, column.name + ".bin"),
                                  std::move(index));
      if (column.name == dataset.manifest.numbered) opened.columns.back().number_rows(opened.first_row);
    }
    opened.lines_before = part.lines_before;
    const bool has_origins = part.files.contains(kOriginFile);
    if (has_origins || part.files.contains(kSourcesFile)) {
      const File sources = open_listed(folder, part, kSourcesFile);
      opened.source_lines = MappedFile(sources);
      opened.source_lines_checksum = part.files.find(kSourcesFile)->second.xxh128;
      opened.source_lines_name = printable(sources.path().lexically_normal().string());
    }
    if (!has_origins) continue;
    opened.origins = open_checked(folder, part, opened, kOriginFile);
    if (opened.origins.bytes().size() / sizeof(std::uint64_t) != part.rows) {
      throw DatasetError(fmt::format("{} does not have one entry for each row", kOriginFile), kDamageRemedy);
    }
  }
}

/// Other tools may write or extend a manifest, and then it has no checksum, or not as its last line.
void check_seal(const StoredDataset& dataset) {
  const std::string_view text = dataset.manifest_text;
  const bool is_checked = std::ranges::any_of(
      dataset.parts, [](const auto& part) { return !part->block_checksums.bytes().empty(); });
  if (!is_checked || text.find("\n  \"xxh128\": \"") == text.npos || !text.ends_with("\"\n}\n") ||
      is_sealed(text))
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
  StoredPart& part = *dataset.parts.emplace_back(std::make_unique<StoredPart>());
  const fs::path folder = dataset.path.has_parent_path() ? dataset.path.parent_path() : ".";
  // Megatron's users copy a pair and its manifest alone, so the checksums may be absent.
  const auto beside = fs::exists(folder / kBlockChecksumsFile) ? manifest_beside(dataset.path) : std::nullopt;
  if (beside) {
    part.block_checksums = MappedFile(open_listed(File::open(folder), beside->parts[0], kBlockChecksumsFile));
    if (beside->tokenizer && dataset.path.filename() == kInputIds && !dataset.id_limit)
      dataset.id_limit = beside->tokenizer->id_limit;
  }
  const auto open_half = [&](const char* extension) {
    if (!beside) return CheckedFile(File::open(dataset.path.string() + extension));
    return open_checked(File::open(folder), beside->parts[0], part,
                        dataset.path.filename().string() + extension);
  };
  auto index = std::make_shared<PairIndex>(open_half(".idx"));
  dataset.rows = index->sequences();
  const Column& column = dataset.manifest.columns.emplace_back(
      Column{std::string(kInputIds), ColumnLayout::ragged, index->dtype()});
  part.columns.emplace_back(column, dataset.rows, open_half(".bin"), std::move(index));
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
  origins.check(row * sizeof(entry), sizeof(entry));
  std::memcpy(&entry, &origins.bytes()[row * sizeof(entry)], sizeof(entry));
  return entry >> kOriginLineBits == 0 ? entry + lines_before : entry;
}

const std::vector<Source>& StoredPart::sources() const {
  const std::lock_guard lock(mutex_);
  if (sources_) return *sources_;
  if (!MappedFile::is_readable(source_lines.bytes())) refuse_lost_file(source_lines_name);
  if (!source_lines_checksum.empty() && hash128(source_lines.bytes()) != source_lines_checksum)
    throw DatasetError(source_lines_name + " is damaged: it does not match its checksum", kDamageRemedy);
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
      folder ? load_folder(*folder, *dataset) : load_pair(*dataset);
      check_seal(*dataset);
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
  if (folder && MappedFile(folder->open_inside(kManifestFile)).bytes() == manifest_text)
    return std::move(*folder);
  throw DatasetError(printable(path.string()) + " has been replaced since it was opened", "Open it again.");
}

Cell StoredDataset::cell(std::uint64_t row, std::size_t column, std::uint64_t begin,
                         std::uint64_t count) const {
  const StoredPart& part = part_of(row);
  const ColumnReader& reader = part.columns.at(column);
  const Cell cell = reader.cell(row - part.first_row, begin, count);
  // Without a tokenizer, the ids were copied from a pair, and the checksums do not vouch for that.
  if (!reader.file().has_checksums() || !manifest.tokenizer) check_id_range(*this, row, column, cell);
  return cell;
}

const StoredPart& StoredDataset::part_of(std::uint64_t row) const {
  if (row >= rows)
    throw std::out_of_range(fmt::format("no row {} in a dataset of {}", row, count_of(rows, "row")));
  if (parts.size() == 1) return *parts[0];
  return **(std::ranges::upper_bound(parts, row, {}, [](const auto& part) { return part->first_row; }) - 1);
}

}  // namespace tokenmill
