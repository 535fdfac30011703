#include "store/remote/remote_dataset.h"

#include <algorithm>
#include <bit>
#include <filesystem>
#include <utility>

#include "base/hash.h"
#include "base/printable.h"
#include "io/io_lock.h"
#include "store/block_checksums.h"
#include "store/remote/fetched_file.h"
#include "store/remote/url.h"
#include "store/upload/upload_mark.h"
#include "tokenmill/error.h"

namespace tokenmill {
namespace {

namespace fs = std::filesystem;
using Outcome = RangeRequest::Outcome;

/// Up to here, one request for a whole file costs little more than one for a block of it.
constexpr std::uint64_t kMaxWholeFileBytes = std::uint64_t{1} << 20;
constexpr std::uint64_t kMaxManifestBytes = std::uint64_t{1} << 30;

/// Tables that can stay in memory are fetched in large pieces, since most of each will be wanted in time.
std::uint64_t granule_for(std::uint64_t all_tables, std::uint64_t large) {
  return all_tables <= read_memory() / 8 ? std::min(large, std::bit_floor(read_memory() / 32))
                                         : kExtentBlockBytes;
}
constexpr std::uint64_t kIndexGranule = std::uint64_t{256} << 10;
constexpr std::uint64_t kChecksumGranule = std::uint64_t{32} << 10;

}  // namespace

RemoteDataset::RemoteDataset(std::string url, std::string name, std::shared_ptr<Transport> transport)
    : url_(std::move(url)),
      shown_url_(shown_location(url_)),
      name_(std::move(name)),
      transport_(std::move(transport)),
      disk_(DiskCache::open()) {
  update_read_memory();
}

std::string RemoteDataset::shown(const std::string& name) const {
  return printable((fs::path(shown_url_) / fs::path(name).lexically_normal()).string());
}

RemoteDataset::Request RemoteDataset::ask(const std::string& name, std::uint64_t size) const {
  const auto known = known_urls_.find(name);
  auto request = std::make_shared<RangeRequest>(
      known != known_urls_.end() ? known->second : location_in(url_, name), 0, size, true, traffic_);
  transport_->start({&request, 1});
  return request;
}

bool RemoteDataset::exists(const Request& request) const {
  await(*transport_, request);
  if (request->outcome() == Outcome::changed) refuse_replaced();
  if (request->outcome() == Outcome::failed) throw Error(request->message());
  return request->outcome() == Outcome::done;
}

std::optional<std::string> RemoteDataset::read_manifest(const Request& request) const {
  std::optional<std::string> text = read_whole(request);
  if (!text || matches_checksum(*text)) return text;
  // It may have been damaged on its way.
  const auto again = std::make_shared<RangeRequest>(request->url(), 0, request->size(), true, traffic_);
  transport_->start({&again, 1});
  return read_whole(again);
}

std::optional<std::string> RemoteDataset::read_whole(const Request& request) const {
  if (!exists(request)) return std::nullopt;
  std::string text(request->bytes());
  if (text.size() == request->file_size()) return text;
  if (request->file_size() > kMaxManifestBytes)
    throw DatasetError(printable(shown_location(request->url())) + " is too large to be a manifest");
  const auto rest = std::make_shared<RangeRequest>(request->url(), text.size(),
                                                   request->file_size() - text.size(), false, traffic_);
  rest->describe(request->file_size(), request->version());
  transport_->start({&rest, 1});
  if (!exists(rest)) refuse_replaced();
  return text.append(rest->bytes());
}

void RemoteDataset::pin_manifest(const Request& request, const std::string& text, const Manifest& manifest) {
  manifest_text_ = text;
  manifest_version_ = request->version();
  known_urls_.emplace(kManifestFile, request->url());
  for (const Part& part : manifest.parts) {
    const std::string own = fs::path(part.folder) / kManifestFile;
    if (part.folder != ".") {
      known_urls_.emplace(own, location_in(url_, own));
      parts_.emplace(part.folder, std::make_shared<const Part>(part));
    }
    for (const auto& [name, file] : part.files) {
      total_bytes_ += file.bytes;
      if (name.ends_with(".idx")) index_bytes_ += file.bytes;
      if (name == kBlockChecksumsFile) checksum_bytes_ += file.bytes;
    }
  }
}

RangeFile::Source RemoteDataset::source_of(const std::string& name, std::uint64_t size) const {
  return {location_in(url_, name), size, transport_, traffic_};
}

std::shared_ptr<const Part> RemoteDataset::part_holding(const std::string& name) const {
  const auto found = parts_.find(fs::path(name).parent_path());
  return found == parts_.end() ? nullptr : found->second;
}

void RemoteDataset::place_on_disk(RangeFile::Source& source, std::string_view identity) {
  source.disk = disk_;
  source.disk_key.file = hash64(identity);
  // The files follow each other, so those of a dataset that fits never take each other's slots.
  source.disk_key.first_slot = next_slot_.value_or(source.disk_key.file >> 8);
  next_slot_ = source.disk_key.first_slot + blocks_in(source.size);
}

std::unique_ptr<FetchedFile> RemoteDataset::open(const Part& part, const std::string& name) {
  const Checksum& listed = part.files.at(name);
  const std::string inner = fs::path(part.folder) / name;
  RangeFile::Source source = source_of(inner, listed.bytes);
  place_on_disk(source, listed.xxh128);
  source.is_kept = total_bytes_ <= read_memory() / 8;
  source.is_table = name.ends_with(".idx") || name == kBlockChecksumsFile;
  if (name.ends_with(".idx")) source.granule = granule_for(index_bytes_, kIndexGranule);
  if (name == kBlockChecksumsFile) source.granule = granule_for(checksum_bytes_, kChecksumGranule);

  FetchedFile::Proof proof;
  const bool fits_in_memory =
      (name == kBlockChecksumsFile ? checksum_bytes_ : total_bytes_) <= read_memory() / 64;
  if (!listed.blocks_at && listed.bytes <= kMaxWholeFileBytes && fits_in_memory) {
    source.granule = (blocks_in(listed.bytes) + 1) * kExtentBlockBytes;
    proof.xxh128 = listed.xxh128;
  }
  if (!listed.blocks_at && proof.xxh128.empty()) {
    // Nothing vouches for these bytes, so they must not go by the content's checksum. A wrong block checksum
    // is found out and fetched again, so those may stay under their URL.
    source.disk_key.file = hash64(shown(inner) + '\n' + listed.xxh128);
    if (name != kBlockChecksumsFile) source.disk = nullptr;
  }
  proof.part = part_holding(inner);
  return std::make_unique<FetchedFile>(shared_from_this(), std::move(source), shown(inner), std::move(proof));
}

std::unique_ptr<FetchedFile> RemoteDataset::open(const Request& found, const std::string& name) {
  RangeFile::Source source = source_of(name, found->file_size());
  if (!found->version().empty()) place_on_disk(source, source.url + '\n' + found->version());
  source.is_kept = source.size <= read_memory() / 8;
  source.is_table = name.ends_with(".idx");
  if (source.is_table) source.granule = granule_for(source.size, kIndexGranule);
  return std::make_unique<FetchedFile>(shared_from_this(), std::move(source), shown(name),
                                       FetchedFile::Proof{.version = found->version()});
}

ReadAt RemoteDataset::open_unchecked(const std::string& name, std::uint64_t size) const {
  const auto file = std::make_shared<FetchedFile>(
      shared_from_this(), source_of(name, size), shown(name),
      FetchedFile::Proof{.part = part_holding(name), .is_left_to_caller = true});
  // A caller may read it in one call or in many.
  file->want({{0, std::min(size, read_memory() / 256)}}, nullptr);
  return [file](std::span<char> into, std::uint64_t offset) {
    into = into.first(std::min<std::uint64_t>(into.size(), file->size() - std::min(offset, file->size())));
    file->copy_in_force(into, offset);
    return into.size();
  };
}

std::vector<std::string> RemoteDataset::read_listed(const Checksums& files) const {
  std::vector<ReadAt> readers;
  for (const auto& [name, listed] : files) readers.push_back(open_unchecked(name, listed.bytes));
  std::vector<std::string> contents;
  for (const auto& [name, listed] : files) {
    const ReadAt& read_at = readers[contents.size()];
    // The size is the manifest's word until the server has been asked.
    char first = 0;
    read_at({&first, 1}, 0);
    std::string& content = contents.emplace_back(listed.bytes, '\0');
    read_at(content, 0);
    if (hash128(content) == listed.xxh128) continue;
    confirm();
    throw DatasetError(shown(name) + " does not match its checksum", kDamageRemedy);
  }
  return contents;
}

void RemoteDataset::confirm(RangeRequest::Clock::time_point since) const {
  auto lock = lock_io();
  if (manifest_text_.empty() || confirmed_at_ >= since) return;
  std::string version = manifest_version_;
  lock.unlock();
  const auto now = RangeRequest::Clock::now();
  const std::string name(kManifestFile);
  Request request = version.empty() ? nullptr : ask(name, 1);
  if (!request || !exists(request) || request->version() != version ||
      request->file_size() != manifest_text_.size()) {
    const std::optional<std::string> text = manifest_in_force(url_, read_manifest(request = ask(name)));
    if (request->outcome() == Outcome::denied) throw Error(request->message());
    if (!text || (text != manifest_text_ && !has_grown_into(Manifest::parse(manifest_text_, name), *text)))
      refuse_replaced();
  }
  lock.lock();
  manifest_version_ = request->version();
  confirmed_at_ = std::max(confirmed_at_, now);
}

void RemoteDataset::refuse_replaced() const {
  throw DatasetError(printable(name_) + " has been replaced or removed since it was opened",
                     "Open it again. While a run reads a dataset, write new ones to another URL.");
}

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

}  // namespace tokenmill
