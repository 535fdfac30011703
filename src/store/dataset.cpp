#include "tokenmill/dataset.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/hash.h"
#include "base/printable.h"
#include "base/require.h"
#include "io/range_cache.h"
#include "store/dataset_reader.h"
#include "store/dtype.h"
#include "store/remote/locations.h"
#include "store/stored_dataset.h"
#include "store/verify.h"
#include "tokenmill/error.h"

namespace tokenmill {
namespace {

/// A tokenizer loads from a folder, so its files are copied into one for that long.
Tokenizer fetch_tokenizer(const StoredDataset& dataset, const TokenizerOptions& options) {
  namespace fs = std::filesystem;
  const fs::path folder = temporary_cache_path();
  const auto remove = [](const fs::path* path) {
    std::error_code ignored;
    fs::remove_all(*path, ignored);
  };
  const std::unique_ptr<const fs::path, decltype(remove)> removal(&folder);
  const Checksums listed = dataset.manifest.all_files();
  for (const auto& [name, checksum] : dataset.manifest.tokenizer->files) {
    fs::create_directories((folder / name).parent_path());
    const File file = File::create(folder / name);
    stream_listed(dataset.ranges, dataset.path, fs::path(dataset.manifest.tokenizer->folder) / name, listed,
                  [&](std::string_view block) { file.write(block); });
  }
  return Tokenizer::load(folder.string(), options);
}

}  // namespace

const DatasetMetadata& metadata_of(const Dataset& dataset) noexcept { return dataset.stored(); }

void for_each_source(const Dataset& dataset, FunctionRef<void(const Source&)> visit) {
  for (const auto& part : dataset.stored().parts) {
    for (const Source& source : part->sources()) visit(source);
  }
}

FileOpener files_of(const Dataset& dataset) {
  if (dataset.stored().ranges) return dataset.stored().ranges;
  return [dataset](const std::string& name) { return files_at(dataset.stored().open_folder().path())(name); };
}

Dataset Dataset::open(const std::filesystem::path& path) { return Dataset(StoredDataset::open(path)); }

Dataset Dataset::open(const std::filesystem::path& path, std::uint64_t vocab_size) {
  require(vocab_size != 0, "vocab_size must be 1 or more");
  return Dataset(StoredDataset::open(path, vocab_size));
}

std::uint64_t Dataset::size() const noexcept { return stored_->rows; }

std::uint64_t Dataset::tokens() const noexcept { return stored_->tokens; }

const std::vector<Column>& Dataset::columns() const noexcept { return stored_->manifest.columns; }

Cell Dataset::cell(std::uint64_t row, std::size_t column) const {
  return DatasetReader(*this).read(row, column);
}

std::vector<TokenId> Dataset::ids(std::uint64_t row) const {
  Buffer<TokenId> ids;
  if (!append_as_ids(cell(row), std::uint64_t{1} << 32, ids)) {
    throw DatasetError(fmt::format("row {} holds a number that cannot be an id", row));
  }
  return {ids.begin(), ids.end()};
}

std::optional<Origin> Dataset::origin(std::uint64_t row) const {
  const StoredPart& part = stored_->locate(row).part;
  if (part.origins.bytes().empty()) return std::nullopt;
  const std::uint64_t entry = DatasetReader(*this).origin_entry(row).entry;
  const std::uint64_t source = entry >> kOriginLineBits;
  if (source >= part.sources().size()) {
    throw DatasetError(fmt::format("{} is damaged: row {} has an unknown source", kOriginFile, row));
  }
  return Origin{part.sources()[source].name, entry - (source << kOriginLineBits)};
}

Tokenizer Dataset::tokenizer() const {
  const std::optional<StoredTokenizer>& stored = stored_->manifest.tokenizer;
  if (!stored) {
    throw DatasetError(printable(path().string()) + " does not say which tokenizer made it",
                       "Name that tokenizer (-t).");
  }
  TokenizerOptions options;
  options.use_fast = stored->use_fast;
  if (stored_->ranges) return fetch_tokenizer(*stored_, options);
  const std::filesystem::path folder = stored_->open_folder().path() / stored->folder;
  if (!std::filesystem::is_directory(folder)) {
    throw DatasetError(printable(folder.string()) + " is missing", "Name the tokenizer (-t).");
  }
  for (const auto& [name, checksum] : stored->files) {
    const std::filesystem::path file = folder / name;
    if (std::filesystem::exists(file) && hash128(MappedFile(File::open(file)).bytes()) == checksum.xxh128)
      continue;
    stored_->open_folder();
    throw DatasetError(printable(file.string()) + " is missing or does not match its checksum",
                       kDamageRemedy);
  }
  Tokenizer tokenizer = Tokenizer::load(folder.string(), options);
  // It may have been replaced while its files were read.
  stored_->open_folder();
  return tokenizer;
}

void Dataset::verify(const std::function<void()>& poll) const {
  const std::function<void()> any_poll = poll ? poll : [] {};
  if (stored_->ranges) return check_checksums(*this, any_poll);
  const auto place = [this] {
    return stored_->is_pair() ? stored_->absolute_path : stored_->open_folder().path();
  };
  // Files that a rebuild takes away meanwhile are not damaged, and place() then says that it has been
  // replaced.
  std::vector<std::string> faults;
  try {
    faults = tokenmill::verify(place(), stored_->id_limit, any_poll);
  } catch (const std::filesystem::filesystem_error&) {
    place();
    throw;
  }
  if (!faults.empty()) place();
  if (!faults.empty()) throw DatasetError(fmt::to_string(fmt::join(faults, "; ")), kDamageRemedy);
}

const std::string& Dataset::manifest() const noexcept { return stored_->manifest_text; }

const std::filesystem::path& Dataset::path() const noexcept { return stored_->path; }

}  // namespace tokenmill
