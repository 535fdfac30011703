#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "io/range_file.h"
#include "io/read_at.h"
#include "store/manifest.h"

namespace tokenmill {

class FetchedFile;

/// The folder of a dataset or a pair that is read by ranges: where its files are, and which version of them
/// was opened. Once it is open, threads may share it.
class RemoteDataset : public std::enable_shared_from_this<RemoteDataset> {
 public:
  using Request = std::shared_ptr<RangeRequest>;

  /// `name` is what messages call the dataset.
  RemoteDataset(std::string url, std::string name, std::shared_ptr<Transport> transport);

  /// Starts to fetch the first bytes of a file in the folder.
  Request ask(const std::string& name, std::uint64_t size = std::uint64_t{256} << 10) const;
  /// Waits for it. False if the file is missing, or may be: S3 does not say so to those who may not list.
  bool exists(const Request& request) const;
  /// The text of the manifest that was asked for. Nothing unless it exists().
  std::optional<std::string> read_manifest(const Request& request) const;
  /// Makes that manifest the one that all later reads must fit.
  void pin_manifest(const Request& request, const std::string& text, const Manifest& manifest);

  /// A file of one of the manifest's parts. It makes no request. Open a part's files one after the other.
  std::unique_ptr<FetchedFile> open(const Part& part, const std::string& name);
  /// A half of a bare pair, in the version that the request found.
  std::unique_ptr<FetchedFile> open(const Request& found, const std::string& name);
  /// For callers that compare the whole file with its checksum. It never comes from a cache.
  ReadAt open_unchecked(const std::string& name, std::uint64_t size) const;
  /// Small files, side by side. Throws DatasetError unless they have their checksums.
  std::vector<std::string> read_listed(const Checksums& files) const;

  /// Throws DatasetError unless the manifest was still the same, or had only grown, at some time since then.
  /// A writer changes the manifest before any file that it lists, so what was fetched until then is its.
  void confirm(RangeRequest::Clock::time_point since = RangeRequest::Clock::now()) const;
  [[noreturn]] void refuse_replaced() const;

  const Traffic& traffic() const noexcept { return *traffic_; }
  Transport& transport() const noexcept { return *transport_; }
  /// For messages.
  std::string shown(const std::string& name) const;

 private:
  std::optional<std::string> read_whole(const Request& request) const;
  RangeFile::Source source_of(const std::string& name, std::uint64_t size) const;
  /// Null unless the file is one of a part in a folder of its own.
  std::shared_ptr<const Part> part_holding(const std::string& name) const;
  void place_on_disk(RangeFile::Source& source, std::string_view identity);

  std::string url_;
  std::string shown_url_;
  std::string name_;
  /// Of the manifests, which a loader's threads ask for. They must not need Python to join URLs.
  std::map<std::string, std::string> known_urls_;
  std::shared_ptr<Transport> transport_;
  std::shared_ptr<Traffic> traffic_ = std::make_shared<Traffic>();
  std::shared_ptr<const DiskCache> disk_;
  std::optional<std::uint64_t> next_slot_;

  /// Empty for a bare pair.
  std::string manifest_text_;
  /// By their folders, but for the dataset's own.
  std::map<std::string, std::shared_ptr<const Part>> parts_;
  std::uint64_t index_bytes_ = 0;
  std::uint64_t checksum_bytes_ = 0;
  std::uint64_t total_bytes_ = 0;
  // These two need lock_io().
  mutable std::string manifest_version_;
  mutable RangeRequest::Clock::time_point confirmed_at_;
};

/// Whether the later manifest still lists all files of the earlier one, as it does after an append.
bool has_grown_into(const Manifest& earlier, std::string_view later_text);

}  // namespace tokenmill
