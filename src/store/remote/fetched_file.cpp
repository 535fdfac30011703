#include "store/remote/fetched_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <exception>
#include <filesystem>
#include <utility>

#include "base/text.h"
#include "io/io_lock.h"
#include "store/block_checksums.h"
#include "store/checked_file.h"
#include "store/remote/locations.h"
#include "store/upload/upload_mark.h"
#include "tokenmill/error.h"

namespace tokenmill {
namespace {

/// Ends a read that is to be made again, of the file that has taken over.
struct MovedAside : std::exception {};

/// The URL of the file of that name in a folder beside it. A loader's threads must not need Python for this.
std::string url_in_folder(std::string url, const std::string& folder) {
  const std::size_t query = is_web_url(url) ? url.find_first_of("?#") : url.npos;
  return url.insert(url.rfind('/', query), '/' + folder);
}

}  // namespace

static_assert(kExtentBlockBytes == kChecksumBlockBytes);

FetchedFile::FetchedFile(std::shared_ptr<const RemoteDataset> dataset, Source source, std::string name,
                         Proof proof)
    : RangeFile(source),
      dataset_(std::move(dataset)),
      own_source_(std::move(source)),
      name_(std::move(name)),
      proof_(std::move(proof)),
      version_(proof_.version) {}

void FetchedFile::check_against(const FetchedFile& checksums, std::uint64_t start) {
  checksums_ = &checksums;
  first_checksum_ = start;
}

const char* FetchedFile::read_in_force(std::uint64_t offset, std::uint64_t size) const try {
  return in_force().read(offset, size);
} catch (const MovedAside&) {
  return in_force().read(offset, size);
}

void FetchedFile::copy_in_force(std::span<char> into, std::uint64_t offset) const try {
  in_force().copy(into, offset);
} catch (const MovedAside&) {
  in_force().copy(into, offset);
}

bool FetchedFile::needs_confirming() const noexcept {
  return checksums_ == nullptr && proof_.xxh128.empty() && !proof_.is_left_to_caller;
}

std::uint64_t FetchedFile::checksum_at(std::uint64_t offset) const noexcept {
  return first_checksum_ + blocks_in(offset) * sizeof(BlockChecksum);
}

void FetchedFile::expect(std::span<const WantedRange> ranges, Holds* holds) const {
  if (needs_confirming() || proof_.is_left_to_caller) ask_for_part_manifest();
  if (checksums_ == nullptr) return;
  std::vector<WantedRange> theirs;
  for (const WantedRange& range : ranges)
    theirs.push_back({checksum_at(range.begin), checksum_at(range.end)});
  checksums_->in_force().want(std::move(theirs), holds);
}

RemoteDataset::Request FetchedFile::ask_for_part_manifest() const {
  auto lock = lock_io();
  if (!proof_.part || proof_.is_aside || is_part_checked_) return nullptr;
  if (part_manifest_ && !part_manifest_->is_orphan()) return part_manifest_;
  lock.unlock();
  RemoteDataset::Request request =
      dataset_->ask(std::filesystem::path(proof_.part->folder) / kManifestFile, std::uint64_t{16} << 10);
  lock.lock();
  return part_manifest_ = std::move(request);
}

void FetchedFile::check_part_manifest(bool again) const {
  auto lock = lock_io();
  if (again) {
    is_part_checked_ = false;
    part_manifest_ = nullptr;
  }
  lock.unlock();
  const RemoteDataset::Request request = ask_for_part_manifest();
  if (!request) return;
  lock.lock();
  // So that a failure is not the answer to the next call too.
  part_manifest_ = nullptr;
  lock.unlock();
  const std::optional<std::string> text = dataset_->read_manifest(request);
  if (text && !is_as_merged(*text, *proof_.part)) move_aside();
  lock.lock();
  is_part_checked_ = true;
}

void FetchedFile::move_aside() const {
  Source source = own_source_;
  source.url = url_in_folder(source.url, aside_folder(".", proof_.part->files));
  Proof proof = proof_;
  proof.is_aside = true;
  auto aside = std::make_unique<FetchedFile>(dataset_, std::move(source), name_, std::move(proof));
  if (checksums_ != nullptr) aside->check_against(*checksums_, first_checksum_);
  const auto lock = lock_io();
  if (!aside_) aside_ = std::move(aside);
  has_moved_ = true;
  throw MovedAside();
}

void FetchedFile::refuse(const std::string& fault) const {
  auto lock = lock_io();
  const bool has_changed = has_changed_;
  lock.unlock();
  dataset_->confirm();
  check_part_manifest(true);
  if (has_changed || proof_.version) dataset_->refuse_replaced();
  throw DatasetError(fault, kDamageRemedy);
}

void FetchedFile::check_reply(const RangeRequest& request) const {
  using enum RangeRequest::Outcome;
  if (proof_.is_aside && (request.outcome() == missing || request.outcome() == denied)) {
    // Only an upload keeps the old files, and only until the next merge.
    dataset_->confirm();
    check_as_merged(dataset_->shown(proof_.part->folder), "", *proof_.part);
  }
  if (request.outcome() == missing) refuse(name_ + " is missing");
  if (request.outcome() == changed) {
    check_part_manifest(true);
    dataset_->refuse_replaced();
  }
  if (request.outcome() != done) throw Error(request.message());

  auto lock = lock_io();
  if (!version_ || request.version().empty())
    version_seen_at_ = std::max(version_seen_at_, request.ended_at());
  if (!version_) version_ = request.version();
  const bool is_other = *version_ != request.version();
  has_changed_ |= is_other;
  const auto seen_at = version_seen_at_;
  lock.unlock();
  if (request.file_size() != size()) refuse(describe_wrong_size(name_, request.file_size(), size()));
  if (!needs_confirming() && !proof_.is_left_to_caller) return;
  check_part_manifest(is_other || request.version().empty());
  if (proof_.is_left_to_caller) return;
  if (is_other) dataset_->refuse_replaced();
  dataset_->confirm(seen_at);
}

std::vector<std::uint64_t> FetchedFile::find_damage(std::uint64_t offset, std::string_view bytes) const {
  std::vector<BlockChecksum> expected(blocks_in(bytes.size()));
  if (checksums_ != nullptr) {
    checksums_->copy_in_force(
        {reinterpret_cast<char*>(expected.data()), expected.size() * sizeof(BlockChecksum)},
        checksum_at(offset));
  } else if (proof_.xxh128.empty() || hash128(bytes) == proof_.xxh128) {
    return {};
  }
  std::vector<std::uint64_t> damaged;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    const std::string_view block = bytes.substr(i * kChecksumBlockBytes, kChecksumBlockBytes);
    if (checksums_ == nullptr || checksum_of_block(block) != expected[i])
      damaged.push_back(offset + i * kChecksumBlockBytes);
  }
  return damaged;
}

void FetchedFile::distrust(std::uint64_t offset) const {
  if (checksums_ != nullptr && checksums_->needs_confirming())
    checksums_->in_force().refetch(checksum_at(offset), checksum_at(offset + 1));
}

void FetchedFile::refuse_damage(std::uint64_t offset) const {
  refuse(checksums_ == nullptr
             ? name_ + " is damaged: it does not match its checksum"
             : describe_damaged_block(name_, offset, std::min(kChecksumBlockBytes, size() - offset)));
}

}  // namespace tokenmill
