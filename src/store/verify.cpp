#include "store/verify.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/hash.h"
#include "base/printable.h"
#include "base/text.h"
#include "io/read_scope.h"
#include "store/block_checksums.h"
#include "store/dataset_reader.h"
#include "store/dtype.h"
#include "store/id_range.h"
#include "store/remote/locations.h"
#include "store/remote/remote_dataset.h"
#include "store/remote/remote_store.h"
#include "store/replace.h"
#include "store/stored_dataset.h"
#include "tokenmill/error.h"

namespace tokenmill {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kBlock = std::size_t{256} << 10;
/// Takes a few milliseconds to hash.
constexpr std::uint64_t kSmallFileBytes = std::uint64_t{16} << 20;

class Verifier {
 public:
  Verifier(std::optional<std::uint64_t> id_limit, const std::function<void()>& poll)
      : id_limit_(id_limit), poll_(poll) {}

  std::vector<std::string> run(const fs::path& path) {
    // By ranges in any case, since a copy in the cache says nothing of what the server has now.
    if (is_url(path.native()))
      return run_on_remote(open_by_ranges(path, RemoteStore::serving(path.native()).transport()));
    note_fault([&] {
      if (const std::optional<File> folder = open_published(path)) check_checksums(*folder);
      if (faults_.empty()) check_contents(Dataset::open(path));
    });
    return std::move(faults_);
  }

  std::vector<std::string> run_on_remote(const Dataset& dataset) {
    const StoredDataset& stored = dataset.stored();
    if (!stored.is_pair() && !matches_checksum(stored.manifest_text))
      report(stored.path / kManifestFile, "does not match its checksum");
    const Dtype dtype = stored.manifest.columns[0].dtype;
    if (!id_limit_) id_limit_ = id_limit_of(stored, dtype);
    // The ids are looked at as they pass, so that they are fetched once.
    are_ids_checked_ = !stored.is_pair();
    const FileOpener files = files_of(dataset);
    const Checksums listed = stored.manifest.all_files();
    for (const auto& [name, checksum] : listed) {
      const bool has_ids = fs::path(name).filename() == stored.manifest.columns[0].name + ".bin";
      note_fault([&] {
        stream_listed(files, stored.path, name, listed, [&](std::string_view block) {
          if (has_ids)
            are_ids_checked_ &= are_below({block.data(), block.size() / size_of(dtype), dtype}, *id_limit_);
          poll_();
        });
      });
    }
    if (faults_.empty()) note_fault([&] { check_contents(dataset); });
    if (!faults_.empty()) stored.remote->confirm();
    return std::move(faults_);
  }

  std::vector<std::string> run_on_checksums(const File& folder,
                                            std::optional<fs::file_time_type> trusted_until = {}) {
    trusted_until_ = trusted_until;
    check_checksums(folder);
    return std::move(faults_);
  }

 private:
  void note_fault(FunctionRef<void()> check) try { check(); } catch (const DatasetError& error) {
    const std::string_view message = error.what();
    faults_.emplace_back(message.substr(0, message.find('\n')));
  }

  void report(const fs::path& file, const std::string& fault) {
    faults_.push_back(printable(is_url(file.native()) ? file.string() : file.lexically_normal().string()) +
                      " " + fault);
  }

  void check_checksums(const File& folder) {
    const File file = folder.open_inside(kManifestFile);
    const std::string text(MappedFile(file).bytes());
    const Manifest manifest = Manifest::parse(text, file.path());
    if (!matches_checksum(text)) return report(file.path(), "does not match its checksum");
    for (const auto& [name, checksum] : manifest.all_files()) check_file(folder, name, checksum);
  }

  void check_file(const File& folder, const fs::path& name, const Checksum& expected) {
    if (!fs::is_regular_file(folder.path() / name)) return report(folder.path() / name, "is missing");
    const File file = folder.open_inside(name);
    if (file.size() != expected.bytes) {
      return report(file.path(), fmt::format("has {}, not {}", count_of(file.size(), "byte"),
                                             with_commas(expected.bytes)));
    }
    if (trusted_until_ && expected.bytes > kSmallFileBytes &&
        fs::last_write_time(file.path()) <= *trusted_until_)
      return;
    Hasher hasher;
    Buffer<char> block;
    for (std::uint64_t offset = 0; offset < expected.bytes; offset += kBlock) {
      char* const bytes = block.prepare(kBlock);
      hasher.update({bytes, file.read_at({bytes, kBlock}, offset)});
      poll_();
    }
    if (hasher.hex() != expected.xxh128) report(file.path(), "does not match its checksum");
  }

  void check_contents(const Dataset& dataset) {
    const StoredDataset& stored = dataset.stored();
    const Manifest& manifest = stored.manifest;
    if (!id_limit_) id_limit_ = id_limit_of(stored, manifest.columns[0].dtype);
    for (std::size_t p = 0; p < stored.parts.size(); ++p) {
      for (std::size_t c = 0; c < manifest.columns.size(); ++c) {
        const Column& column = manifest.columns[c];
        if (!has_own_index(column)) continue;
        const std::string prefix =
            stored.is_pair() ? stored.path : stored.path / manifest.parts[p].folder / column.name;
        const ColumnReader& reader = stored.parts[p]->columns[c];
        if (check_index(reader, prefix + ".idx") && c == 0 && !are_ids_checked_)
          check_ids(reader, prefix + ".bin", spare_id_of(manifest));
      }
    }
  }

  bool check_index(const ColumnReader& reader, const fs::path& file) {
    const PairIndex& index = *reader.index();
    for (std::uint64_t row = 0; row < index.sequences(); ++row) {
      index.range(row, reader.numbers());  // Throws unless the rows lie end to end.
      if (row % kBlock == 0) poll_();
    }
    bool ordered = index.boundary(0) == 0 && index.boundary(index.documents()) == index.sequences();
    for (std::uint64_t i = 0; ordered && i < index.documents(); ++i)
      ordered = index.boundary(i) <= index.boundary(i + 1);
    if (!ordered) report(file, "has document boundaries that do not rise from 0 to its count of rows");
    return ordered;
  }

  void check_ids(const ColumnReader& reader, const fs::path& file, std::int32_t spare) {
    const Dtype dtype = reader.index()->dtype();
    if (dtype == Dtype::float32 || dtype == Dtype::float64) return;
    const std::uint64_t limit = *id_limit_;
    const char* released = nullptr;
    for (std::uint64_t row = 0; row < reader.index()->sequences(); ++row) {
      const ReadScope scope;
      const Cell cell = reader.cell(row);
      for (std::size_t at = 0; at < cell.size; at += kBlock) {
        const char* data = &cell.bytes()[at * size_of(dtype)];
        if (!are_below({data, std::min(kBlock, cell.size - at), dtype}, limit, spare)) {
          return report(file, fmt::format("has an id outside 0 to {} in row {}", limit - 1, row));
        }
        if (reader.file().remote() != nullptr) {
          poll_();
          continue;
        }
        if (released == nullptr) released = data;
        if (static_cast<std::size_t>(data - released) < kHugePageBytes) continue;
        MappedFile::release({std::exchange(released, data), data});
        poll_();
      }
    }
  }

  std::optional<std::uint64_t> id_limit_;
  const std::function<void()>& poll_;
  std::optional<fs::file_time_type> trusted_until_;
  bool are_ids_checked_ = false;
  std::vector<std::string> faults_;
};

}  // namespace

std::vector<std::string> verify(const fs::path& path, std::optional<std::uint64_t> id_limit,
                                const std::function<void()>& poll) {
  return Verifier(id_limit, poll).run(path);
}

std::vector<std::string> verify_remote(const Dataset& dataset, std::optional<std::uint64_t> id_limit,
                                       const std::function<void()>& poll) {
  return Verifier(id_limit, poll).run_on_remote(dataset);
}

void check_checksums(const Dataset& dataset, const std::function<void()>& poll) {
  const StoredDataset& stored = dataset.stored();
  if (stored.is_pair()) return;
  if (stored.remote) {
    const FileOpener files = files_of(dataset);
    const Checksums listed = stored.manifest.all_files();
    try {
      for (const auto& [name, checksum] : listed)
        stream_listed(files, stored.path, name, listed, [&](std::string_view /*block*/) { poll(); });
    } catch (const DatasetError&) {
      stored.remote->confirm();
      throw;
    }
    return;
  }
  const std::vector<std::string> faults = Verifier(std::nullopt, poll).run_on_checksums(stored.open_folder());
  if (!faults.empty()) throw DatasetError(faults[0], "Copy that dataset again, or build it with ‹--force›.");
}

bool has_block_checksums(const Dataset& dataset) {
  return std::ranges::all_of(dataset.stored().manifest.parts,
                             [](const Part& part) { return part.files.contains(kBlockChecksumsFile); });
}

bool is_fit_for_reuse(const Dataset& dataset, const std::function<void()>& poll) try {
  const File folder = dataset.stored().open_folder();
  const fs::file_time_type finished = fs::last_write_time(folder.path() / kManifestFile);
  return Verifier(std::nullopt, poll).run_on_checksums(folder, finished).empty();
} catch (const fs::filesystem_error&) {
  return false;
} catch (const DatasetError&) {
  return false;
}

}  // namespace tokenmill
