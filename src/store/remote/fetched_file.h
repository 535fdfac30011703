#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "io/range_file.h"
#include "store/remote/remote_dataset.h"

namespace tokenmill {

/// A file of a remote dataset. It gives only bytes of the version that was opened.
///
/// Block checksums vouch for a column, and the manifest for a small file. Any other file, such as a long list
/// of those checksums, must keep the version of its first reply, and the manifest must be unchanged after
/// that.
///
/// If its part is built anew under a merge, a second FetchedFile takes over, for the copy that was set aside.
class FetchedFile final : public RangeFile {
 public:
  struct Proof {
    /// Of a file that is fetched whole.
    std::string xxh128{};
    /// If it is known beforehand.
    std::optional<std::string> version{};
    /// Set for a part in a folder of its own, which may have been built anew.
    std::shared_ptr<const Part> part{};
    bool is_left_to_caller = false;
    /// Whether it is the copy that was set aside.
    bool is_aside = false;
  };

  FetchedFile(std::shared_ptr<const RemoteDataset> dataset, Source source, std::string name, Proof proof);

  /// As CheckedFile::check_against().
  void check_against(const FetchedFile& checksums, std::uint64_t start);
  const std::string& name() const noexcept { return name_; }

  /// This one, or the one that has taken over.
  const FetchedFile& in_force() const noexcept { return has_moved_ ? *aside_ : *this; }
  /// As read() and copy(), from the file in force.
  const char* read_in_force(std::uint64_t offset, std::uint64_t size) const;
  void copy_in_force(std::span<char> into, std::uint64_t offset) const;

 private:
  using RangeFile::copy;
  using RangeFile::read;

  void expect(std::span<const WantedRange> ranges, Holds* holds) const override;
  void check_reply(const RangeRequest& request) const override;
  std::vector<std::uint64_t> find_damage(std::uint64_t offset, std::string_view bytes) const override;
  void distrust(std::uint64_t offset) const override;
  [[noreturn]] void refuse_damage(std::uint64_t offset) const override;

  bool needs_confirming() const noexcept;
  std::uint64_t checksum_at(std::uint64_t offset) const noexcept;
  RemoteDataset::Request ask_for_part_manifest() const;
  /// Hands over, and ends the read, if the part has been built anew. `again` distrusts an earlier answer.
  void check_part_manifest(bool again) const;
  [[noreturn]] void move_aside() const;
  /// Throws that the dataset has been replaced, if so, and else the fault.
  [[noreturn]] void refuse(const std::string& fault) const;

  std::shared_ptr<const RemoteDataset> dataset_;
  Source own_source_;
  std::string name_;
  Proof proof_;
  const FetchedFile* checksums_ = nullptr;
  std::uint64_t first_checksum_ = 0;

  // These need lock_io().
  mutable std::optional<std::string> version_;
  mutable RangeRequest::Clock::time_point version_seen_at_;
  mutable bool has_changed_ = false;
  mutable RemoteDataset::Request part_manifest_;
  mutable bool is_part_checked_ = false;
  /// Set once, before `has_moved_`.
  mutable std::unique_ptr<const FetchedFile> aside_;
  mutable std::atomic<bool> has_moved_ = false;
};

}  // namespace tokenmill
