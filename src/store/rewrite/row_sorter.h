#pragma once
// Sorts rows that need not fit in memory, with no random read: each goes into the bucket for its range of
// keys, and then one bucket at a time is read and sorted in memory. One that is too large is divided again.

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "base/buffer.h"
#include "base/function_ref.h"
#include "base/json.h"
#include "store/row_batch.h"
#include "store/upload/destination.h"

namespace tokenmill {

class RemoteBuckets;

/// One thread at a time may use it.
class RowSorter {
 public:
  /// A row as it waits in a bucket.
  struct Row {
    std::uint64_t key;
    const char* packed;

    /// With its header.
    std::uint64_t bytes() const;
    std::uint64_t origin() const;
    void append_to(RowBatch& batch) const;
  };

  /// For keys in [first_key, end_key). `expected_bytes` is a guess, and `memory` the most to hold at once.
  /// The buckets are files whose paths start with `prefix`. With a destination, those of a large sort wait
  /// there.
  RowSorter(std::filesystem::path prefix, std::uint64_t first_key, std::uint64_t end_key,
            std::uint64_t expected_bytes, std::uint64_t memory,
            const std::optional<Destination>& destination = {});
  /// Goes on from what save() has described. Throws DatasetError if a file is missing or too short.
  RowSorter(std::filesystem::path prefix, const Json& saved, std::uint64_t memory,
            const std::optional<Destination>& destination = {});

  void add(std::uint64_t key, std::uint64_t origin, std::span<const std::string_view> values);

  /// Calls `take` with the next rows in order, perhaps several times. False if none were left.
  bool drain_bucket(FunctionRef<void(std::span<const Row>)> take, const std::function<void()>& poll);
  /// Makes the rows that are left durable.
  Json save();
  /// Frees the disk space of the rows that were taken. No checkpoint may need them.
  void remove_drained();

 private:
  struct Bucket {
    Buffer<char> pending;
    std::uint64_t written = 0;
    std::uint64_t synced = 0;
    std::uint64_t rows = 0;
  };

  std::filesystem::path file_of(std::size_t bucket) const;
  void add_packed(std::uint64_t key, std::string_view packed);
  void count_row(std::size_t bucket);
  void flush(std::size_t bucket);
  void use_store(const std::optional<Destination>& destination, const Json& saved);
  bool has_sent() const;
  void send_all();
  void divide(std::size_t bucket, FunctionRef<void(std::span<const Row>)> take,
              const std::function<void()>& poll);

  std::filesystem::path prefix_;
  std::uint64_t memory_;
  std::uint64_t first_key_;
  std::uint64_t keys_per_bucket_;
  std::vector<Bucket> buckets_;
  std::size_t drained_ = 0;
  std::size_t removed_ = 0;
  Buffer<char> loaded_;
  /// Once it has been sent any, a bucket's file has only the rows that came since.
  std::shared_ptr<RemoteBuckets> remote_;
  std::uint64_t unsent_ = 0;
};

}  // namespace tokenmill
