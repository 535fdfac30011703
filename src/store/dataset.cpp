#include "tokenmill/dataset.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/hash.h"
#include "base/printable.h"
#include "base/publish_file.h"
#include "base/require.h"
#include "io/read_scope.h"
#include "store/cache_folder.h"
#include "store/dataset_reader.h"
#include "store/dtype.h"
#include "store/remote/locations.h"
#include "store/remote/remote_dataset.h"
#include "store/stored_dataset.h"
#include "store/verify.h"
#include "tokenmill/error.h"

namespace tokenmill {
namespace {

/// A tokenizer loads from a folder, so its files are kept in the cache, where other ranks and runs find them.
Tokenizer fetch_tokenizer(const RemoteDataset& remote, const StoredTokenizer& stored,
                          const TokenizerOptions& options) {
  namespace fs = std::filesystem;
  Hasher hasher;
  for (const auto& [name, checksum] : stored.files) hasher.update(name + '\n' + checksum.xxh128);
  const fs::path folder = tokenizers_folder() / hasher.hex();
  Checksums missing;
  for (const auto& [name, checksum] : stored.files) {
    const std::optional<File> file = File::open_if_present(folder / name);
    if (!file || hash128(MappedFile(*file).bytes()) != checksum.xxh128)
      missing[fs::path(stored.folder) / name] = checksum;
  }
  auto name = missing.begin();
  for (const std::string_view content : remote.read_listed(missing)) {
    const fs::path file = folder / fs::path(name++->first).lexically_relative(stored.folder);
    fs::create_directories(file.parent_path());
    publish_file(file, {&content, 1});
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
  if (const auto& remote = dataset.stored().remote) {
    return [remote, listed = manifest_of(dataset).all_files()](const std::string& name) {
      const auto found = listed.find(name);
      return found == listed.end() ? nullptr : remote->open_unchecked(name, found->second.bytes);
    };
  }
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
  const ReadScope scope;
  Buffer<TokenId> ids;
  if (!append_as_ids(cell(row), std::uint64_t{1} << 32, ids)) {
    throw DatasetError(fmt::format("row {} holds a number that cannot be an id", row));
  }
  return {ids.begin(), ids.end()};
}

std::optional<Origin> Dataset::origin(std::uint64_t row) const {
  const StoredPart& part = stored_->locate(row).part;
  if (part.origins.size() == 0) return std::nullopt;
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
  if (stored_->remote) return fetch_tokenizer(*stored_->remote, *stored, options);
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
  const auto place = [this] {
    if (stored_->remote) stored_->remote->confirm();
    return stored_->is_pair() || stored_->remote ? stored_->absolute_path : stored_->open_folder().path();
  };
  // Files that a rebuild takes away meanwhile are not damaged, and place() then says that it has been
  // replaced.
  std::vector<std::string> faults;
  try {
    faults = stored_->remote ? verify_remote(*this, stored_->id_limit, any_poll)
                             : tokenmill::verify(place(), stored_->id_limit, any_poll);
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
