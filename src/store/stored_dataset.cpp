#include "store/stored_dataset.h"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "base/printable.h"
#include "base/text.h"
#include "io/read_scope.h"
#include "store/remote/fetched_file.h"
#include "store/remote/locations.h"
#include "store/remote/mirror.h"
#include "store/remote/remote_store.h"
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
    std::optional<CheckedFile> file =
        folder != nullptr ? map_if_present(inner) : CheckedFile(dataset.remote->open(part, listed->first));
    if (!file) throw DatasetError(shown() + " is missing", kDamageRemedy);
    if (file->size() != expected.bytes)
      throw DatasetError(describe_wrong_size(shown(), file->size(), expected.bytes), kDamageRemedy);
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
    CheckedFile file = files.open(column.name + ".idx");
    // Or opening would take requests for each part.
    if (file.remote() != nullptr && file.has_checksums() && PairIndex::fits(file.size(), files.part.rows))
      return std::make_shared<PairIndex>(std::move(file), column.dtype, files.part.rows);
    auto index = std::make_shared<PairIndex>(std::move(file));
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

void parse_manifest(const fs::path& folder, StoredDataset& dataset) {
  dataset.manifest = Manifest::parse(dataset.manifest_text, folder / kManifestFile);
  if (dataset.manifest.tokenizer) dataset.id_limit = dataset.manifest.tokenizer->id_limit;
}

/// `folder` is as in PartFiles.
void load_parts(const File* folder, StoredDataset& dataset) {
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
    if (opened.origins.size() / sizeof(std::uint64_t) != part.rows) {
      throw DatasetError(fmt::format("{} does not have one entry for each row", kOriginFile), kDamageRemedy);
    }
  }
}

void check_manifest_checksum(const StoredDataset& dataset) {
  const std::string_view text = dataset.manifest_text;
  const bool is_checked =
      std::ranges::any_of(dataset.parts, [](const auto& part) { return part->block_checksums.size() != 0; });
  if (!is_checked || !ends_with_checksum(text) || matches_checksum(text)) return;
  throw DatasetError(
      printable((dataset.path / kManifestFile).string()) + " is damaged: it does not match its checksum",
      kDamageRemedy);
}

/// The manifest, if it lists a pair as one of its columns, with block checksums.
std::optional<Manifest> manifest_listing(std::string_view text, const std::string& name) try {
  Manifest manifest = Manifest::parse(text, kManifestFile);
  if (manifest.parts.size() != 1 || manifest.parts[0].folder != ".") return std::nullopt;
  const Checksums& files = manifest.parts[0].files;
  const bool is_listed = files.contains(name + ".bin") && files.contains(name + ".idx");
  return is_listed && files.contains(kBlockChecksumsFile) ? std::optional(std::move(manifest)) : std::nullopt;
} catch (const DatasetError&) {
  return std::nullopt;
}

/// With a manifest `beside` it, `folder` is as in PartFiles. Without, `open_bare` takes a half's file name.
void load_pair(StoredDataset& dataset, const File* folder, const std::optional<Manifest>& beside,
               FunctionRef<CheckedFile(const std::string&)> open_bare) {
  StoredPart& part = *dataset.parts.emplace_back(std::make_shared<StoredPart>());
  const auto open_listed = [&](std::string_view name) {
    return PartFiles{dataset, folder, beside->parts[0], part}.open(name);
  };
  if (beside) {
    part.block_checksums = open_listed(kBlockChecksumsFile);
    if (beside->tokenizer && dataset.path.filename() == kInputIds && !dataset.id_limit)
      dataset.id_limit = beside->tokenizer->id_limit;
  }
  const auto open_half = [&](const char* extension) {
    const std::string name = dataset.path.filename().string() + extension;
    return beside ? open_listed(name) : open_bare(name);
  };
  auto index = std::make_shared<PairIndex>(open_half(".idx"));
  const Column& column = dataset.manifest.columns.emplace_back(
      Column{std::string(kInputIds), ColumnLayout::ragged, index->dtype()});
  part.columns.emplace_back(column, index->sequences(), open_half(".bin"), index);
  count_last_part(dataset);
  complete_roles(dataset.manifest);
}

void load_mapped_pair(StoredDataset& dataset) {
  const fs::path folder = dataset.path.has_parent_path() ? dataset.path.parent_path() : ".";
  // Megatron's users copy a pair and its manifest alone, so the checksums may be absent.
  const auto beside = fs::exists(folder / kBlockChecksumsFile) && fs::is_regular_file(folder / kManifestFile)
                          ? manifest_listing(read_file(folder / kManifestFile), dataset.path.filename())
                          : std::nullopt;
  const File opened = beside ? File::open(folder) : File();
  load_pair(dataset, &opened, beside, [&](const std::string& half) {
    return CheckedFile(File::open(dataset.path.parent_path() / half));
  });
}

[[noreturn]] void refuse_half_pair(const fs::path& path) {
  throw DatasetError(printable(path.string()) +
                     " is half a Megatron pair: it needs both a .bin and an .idx file");
}

/// The folder of a URL, and the name in it of the pair that the URL may mean.
std::optional<std::pair<std::string, std::string>> split_pair_url(const std::string& url) {
  const std::size_t query = is_web_url(url) ? std::min(url.find_first_of("?#"), url.size()) : url.size();
  // From what is shown, since a secret key may have slashes too.
  const std::string shown = shown_location(url);
  const std::size_t slash = shown.rfind('/');
  std::string name = shown.substr(slash + 1);
  if (slash == shown.npos || name.empty() || shown.substr(0, slash).ends_with(":/") ||
      !url.substr(0, query).ends_with('/' + name))
    return std::nullopt;
  const std::string folder = url.substr(0, query - name.size() - 1) + url.substr(query);
  if (name.ends_with(".bin") || name.ends_with(".idx")) name.resize(name.size() - 4);
  return std::pair(folder, name);
}

/// False if neither half is there.
bool load_remote_pair(StoredDataset& dataset, std::shared_ptr<Transport> transport) {
  const auto place = split_pair_url(dataset.absolute_path);
  if (!place) return false;
  const auto& [folder, name] = *place;
  dataset.path = fs::path(shown_location(folder)) / name;
  dataset.remote = std::make_shared<RemoteDataset>(folder, dataset.path, std::move(transport));
  RemoteDataset& remote = *dataset.remote;
  const RemoteDataset::Request index = remote.ask(name + ".idx", 1);
  const RemoteDataset::Request data = remote.ask(name + ".bin", 1);
  const RemoteDataset::Request checksums = remote.ask(std::string(kBlockChecksumsFile), 1);
  const RemoteDataset::Request manifest = remote.ask(std::string(kManifestFile));
  if (remote.exists(index) != remote.exists(data)) refuse_half_pair(dataset.path);
  if (!remote.exists(index)) return false;
  // Without a version, nothing that was made of it may be reused.
  dataset.version = index->version().empty() || data->version().empty()
                        ? std::to_string(std::chrono::system_clock::now().time_since_epoch().count())
                        : fmt::format("{} {} {} {}", dataset.path.string(), data->file_size(),
                                      index->version(), data->version());

  const std::optional<std::string> text =
      remote.exists(checksums) ? remote.read_manifest(manifest) : std::nullopt;
  const std::optional<Manifest> beside = text ? manifest_listing(*text, name) : std::nullopt;
  if (text && beside) remote.pin_manifest(manifest, *text, *beside);
  load_pair(dataset, nullptr, beside, [&](const std::string& half) {
    return CheckedFile(remote.open(half.ends_with(".idx") ? index : data, half));
  });
  return true;
}

bool lists_block_checksums(const Part& part) { return part.files.contains(kBlockChecksumsFile); }

/// Null for a dataset that lacks the block checksums that are needed.
std::shared_ptr<const StoredDataset> open_remote(const std::string& url, std::shared_ptr<Transport> transport,
                                                 std::optional<std::uint64_t> id_limit,
                                                 bool needs_block_checksums) {
  auto dataset = std::make_shared<StoredDataset>();
  const std::string shown = shown_location(url);
  dataset->path = shown;
  dataset->absolute_path = url;
  dataset->id_limit = id_limit;
  dataset->remote = std::make_shared<RemoteDataset>(url, shown, transport);
  const RemoteDataset::Request request = dataset->remote->ask(std::string(kManifestFile));
  if (std::optional<std::string> text = manifest_in_force(url, dataset->remote->read_manifest(request))) {
    dataset->manifest_text = std::move(*text);
    parse_manifest(dataset->path, *dataset);
    if (needs_block_checksums && !std::ranges::all_of(dataset->manifest.parts, lists_block_checksums))
      return nullptr;
    if (may_have_rebuilt_parts(dataset->manifest) &&
        dataset->remote->exists(dataset->remote->ask(std::string(kRebuiltFlagFile), 1)))
      follow_rebuilt_parts(url, dataset->manifest);
    dataset->remote->pin_manifest(request, dataset->manifest_text, dataset->manifest);
    load_parts(nullptr, *dataset);
    check_manifest_checksum(*dataset);
    return dataset;
  }
  if (load_remote_pair(*dataset, std::move(transport))) return dataset;
  if (request->outcome() == RangeRequest::Outcome::denied) throw Error(request->message());
  throw DatasetError(printable(shown) + " is not a dataset: it has no manifest.json",
                     "Give a folder with a manifest.json, or the prefix of a .bin/.idx pair.");
}

[[noreturn]] void explain_absence(const fs::path& path) {
  const std::string shown = printable(path.string());
  for (const char* half : {".bin", ".idx"}) {
    if (path.extension() == half ? fs::exists(path) : fs::exists(path.string() + half))
      refuse_half_pair(path);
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
  const ReadScope scope;
  const std::string_view lines(source_lines.read(0, source_lines.size()), source_lines.size());
  if (!source_lines_checksum.empty() && hash128(lines) != source_lines_checksum)
    throw DatasetError(source_lines.name() + " is damaged: it does not match its checksum", kDamageRemedy);
  return sources_.emplace(parse_sources(lines));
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
  if (is_url(path.native())) {
    auto dataset = open_remote(path, RemoteStore::serving(path.native()).transport(), id_limit, true);
    // Checksums of whole files cannot vouch for a range.
    return dataset ? dataset : open(fetch_dataset(path), id_limit);
  }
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
      if (folder) {
        std::optional<std::string> text = manifest_in(*folder);
        if (!text) explain_absence(path);
        dataset->manifest_text = std::move(*text);
        parse_manifest(folder->path(), *dataset);
        if (may_have_rebuilt_parts(dataset->manifest) && fs::exists(folder->path() / kRebuiltFlagFile))
          follow_rebuilt_parts(folder->path(), dataset->manifest);
      }
      folder ? load_parts(&*folder, *dataset) : load_mapped_pair(*dataset);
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

std::shared_ptr<const StoredDataset> StoredDataset::open_by_ranges(const std::string& url,
                                                                   std::shared_ptr<Transport> transport,
                                                                   std::optional<std::uint64_t> id_limit) {
  return open_remote(url, std::move(transport), id_limit, false);
}

void StoredDataset::refuse_row(std::uint64_t row) const {
  throw std::out_of_range(fmt::format("no row {} in a dataset of {}", row, count_of(rows, "row")));
}

}  // namespace tokenmill
