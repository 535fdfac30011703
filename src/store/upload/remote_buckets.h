#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/hash.h"
#include "base/json.h"

namespace tokenmill {

inline constexpr std::string_view kBucketsPrefix = ".tokenmill-sort-";

/// Keeps the buckets of a sort in a hidden folder of the remote output, so that the disk need not hold all
/// rows. A bucket is a chain of files there, each named by its offset. The upload's end removes them.
class RemoteBuckets {
 public:
  /// Goes on from what save() returned, unless that is null. Throws DatasetError if a file is lost.
  RemoteBuckets(std::string output, std::size_t count, const Json& saved);

  /// How much should gather on the disk before it is sent.
  std::uint64_t batch_bytes() const noexcept { return batch_bytes_; }
  bool has_sent() const noexcept { return !folder_.empty(); }
  std::uint64_t sent(std::size_t bucket) const { return buckets_[bucket].sent; }

  /// Adds each bucket's file, if there is one, to its end, and removes that file.
  void send(const std::vector<std::filesystem::path>& files);
  /// Writes all that was sent of a bucket to a file.
  void fetch(std::size_t bucket, const std::filesystem::path& file, const std::function<void()>& poll) const;
  Json save() const;

 private:
  struct Bucket {
    std::uint64_t sent = 0;
    Hasher hasher;
  };

  std::string url_of(std::size_t bucket) const;
  /// The offsets at which its files start, and then its end.
  std::vector<std::uint64_t> chain_of(std::size_t bucket) const;

  std::string output_;
  std::uint64_t batch_bytes_;
  std::string folder_;
  std::vector<Bucket> buckets_;
};

}  // namespace tokenmill
