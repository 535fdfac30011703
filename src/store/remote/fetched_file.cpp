#include "store/remote/fetched_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <utility>

#include "base/text.h"
#include "io/io_lock.h"
#include "store/block_checksums.h"
#include "store/checked_file.h"
#include "store/remote/locations.h"
#include "tokenmill/error.h"

namespace tokenmill {

static_assert(kExtentBlockBytes == kChecksumBlockBytes);

FetchedFile::FetchedFile(std::shared_ptr<const RemoteDataset> dataset, Source source, std::string name,
                         Proof proof)
    : RangeFile(std::move(source)),
      dataset_(std::move(dataset)),
      name_(std::move(name)),
      proof_(std::move(proof)),
      version_(proof_.version) {}

void FetchedFile::check_against(const FetchedFile& checksums, std::uint64_t start) {
  checksums_ = &checksums;
  first_checksum_ = start;
}

bool FetchedFile::needs_confirming() const noexcept {
  return checksums_ == nullptr && proof_.xxh128.empty() && !proof_.is_left_to_caller;
}

std::uint64_t FetchedFile::checksum_at(std::uint64_t offset) const noexcept {
  return first_checksum_ + blocks_in(offset) * sizeof(BlockChecksum);
}

void FetchedFile::expect(std::span<const WantedRange> ranges, Holds* holds) const {
  if (needs_confirming()) ask_for_part_manifest();
  if (checksums_ == nullptr) return;
  std::vector<WantedRange> theirs;
  for (const WantedRange& range : ranges)
    theirs.push_back({checksum_at(range.begin), checksum_at(range.end)});
  checksums_->want(std::move(theirs), holds);
}

RemoteDataset::Request FetchedFile::ask_for_part_manifest() const {
  auto lock = lock_io();
  if (!proof_.part || is_part_checked_) return nullptr;
  if (part_manifest_ && !part_manifest_->is_orphan()) return part_manifest_;
  lock.unlock();
  RemoteDataset::Request request =
      dataset_->ask(std::filesystem::path(proof_.part->folder) / kManifestFile, std::uint64_t{16} << 10);
  lock.lock();
  return part_manifest_ = std::move(request);
}

void FetchedFile::check_part_manifest() const {
  const RemoteDataset::Request request = ask_for_part_manifest();
  if (!request) return;
  auto lock = lock_io();
  // So that a failure is not the answer to the next call too.
  part_manifest_ = nullptr;
  lock.unlock();
  if (const std::optional<std::string> text = dataset_->read_manifest(request))
    check_as_merged(dataset_->shown(proof_.part->folder), *text, *proof_.part);
  lock.lock();
  is_part_checked_ = true;
}

void FetchedFile::refuse(const std::string& fault) const {
  auto lock = lock_io();
  const bool has_changed = has_changed_;
  is_part_checked_ = false;
  lock.unlock();
  dataset_->confirm();
  check_part_manifest();
  if (has_changed || proof_.version) dataset_->refuse_replaced();
  throw DatasetError(fault, kDamageRemedy);
}

void FetchedFile::check_reply(const RangeRequest& request) const {
  using enum RangeRequest::Outcome;
  if (request.outcome() == missing) refuse(name_ + " is missing");
  if (request.outcome() == changed) dataset_->refuse_replaced();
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
  if (!needs_confirming()) return;
  if (is_other) dataset_->refuse_replaced();
  dataset_->confirm(seen_at);
  check_part_manifest();
}

std::vector<std::uint64_t> FetchedFile::find_damage(std::uint64_t offset, std::string_view bytes) const {
  std::vector<BlockChecksum> expected(blocks_in(bytes.size()));
  if (checksums_ != nullptr) {
    checksums_->copy({reinterpret_cast<char*>(expected.data()), expected.size() * sizeof(BlockChecksum)},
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
    checksums_->refetch(checksum_at(offset), checksum_at(offset + 1));
}

void FetchedFile::refuse_damage(std::uint64_t offset) const {
  refuse(checksums_ == nullptr
             ? name_ + " is damaged: it does not match its checksum"
             : describe_damaged_block(name_, offset, std::min(kChecksumBlockBytes, size() - offset)));
}

}  // namespace tokenmill
