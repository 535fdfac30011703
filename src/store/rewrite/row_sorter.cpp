#include "store/rewrite/row_sorter.h"

#include <algorithm>
#include <cstring>
#include <string>
#include <utility>

#include "base/file.h"
#include "base/printable.h"
#include "store/upload/remote_buckets.h"
#include "tokenmill/error.h"

namespace tokenmill {
namespace {

namespace fs = std::filesystem;

/// Each value follows, after its size.
struct PackedHeader {
  std::uint64_t bytes;
  std::uint64_t key;
  std::uint64_t origin;
};

/// With more buckets, each write would be so small that the disk would spend its time seeking.
constexpr std::uint64_t kMinWriteBytes = std::uint64_t{64} << 10;
constexpr std::uint64_t kMaxWriteBytes = std::uint64_t{1} << 20;

template <typename T>
T unpack(const char* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof(T));
  return value;
}

template <typename T>
void pack(const T& value, Buffer<char>& out) {
  out.append(bytes_of<T>({&value, 1}));
}

void read_exactly(const File& file, std::uint64_t offset, std::uint64_t size, Buffer<char>& out) {
  if (file.read_at({out.prepare(size), size}, offset) != size)
    throw DatasetError(printable(file.path().string()) + " has been cut short", "Run the command again.");
  out.resize(out.size() + size);
}

}  // namespace

std::uint64_t RowSorter::Row::bytes() const { return unpack<PackedHeader>(packed).bytes; }

std::uint64_t RowSorter::Row::origin() const { return unpack<PackedHeader>(packed).origin; }

void RowSorter::Row::append_to(RowBatch& batch) const {
  const char* at = packed + sizeof(PackedHeader);
  for (ColumnBatch& column : batch) {
    const auto size = unpack<std::uint64_t>(at);
    column.append_bytes({at + sizeof(size), size});
    column.end_row();
    at += sizeof(size) + size;
  }
}

RowSorter::RowSorter(fs::path prefix, std::uint64_t first_key, std::uint64_t end_key,
                     std::uint64_t expected_bytes, std::uint64_t memory,
                     const std::optional<Destination>& destination)
    : prefix_(std::move(prefix)), memory_(memory), first_key_(first_key) {
  // Buckets are planned half full, since rows differ in length.
  const std::uint64_t count =
      expected_bytes <= memory
          ? 1
          : std::clamp<std::uint64_t>(expected_bytes / (memory / 2 + 1) + 1, 2,
                                      std::max<std::uint64_t>(2, memory / 4 / kMinWriteBytes));
  keys_per_bucket_ = (std::max(end_key, first_key + 1) - first_key - 1) / count + 1;
  buckets_.resize(count);
  if (count == 1) buckets_[0].pending.prepare(expected_bytes);
  use_store(destination, {});
}

RowSorter::RowSorter(fs::path prefix, const Json& saved, std::uint64_t memory,
                     const std::optional<Destination>& destination)
    : prefix_(std::move(prefix)),
      memory_(memory),
      first_key_(0),
      keys_per_bucket_(std::stoull(saved.at("keys_per_bucket").as_string())),
      drained_(saved.at("drained").as_count()) {
  for (const Json& entry : saved.at("buckets").as_array()) {
    const fs::path file = file_of(buckets_.size());
    Bucket& bucket = buckets_.emplace_back();
    if (buckets_.size() <= drained_) continue;
    bucket.written = bucket.synced = entry.at("bytes").as_count();
    bucket.rows = entry.at("rows").as_count();
    if (!saved.contains("remote") && bucket.written != 0 &&
        (!fs::exists(file) || fs::file_size(file) < bucket.written))
      throw DatasetError(printable(file.string()) + " has been cut short");
    unsent_ += saved.contains("remote") ? 0 : bucket.written;
  }
  use_store(destination, saved["remote"]);
  // A file is sent whole, so it must not have the rows that a killed run wrote after its checkpoint.
  for (std::size_t i = 0; remote_ && i < buckets_.size(); ++i) {
    const std::uint64_t bytes = has_sent() ? 0 : buckets_[i].written;
    bytes == 0 ? void(fs::remove(file_of(i))) : fs::resize_file(file_of(i), bytes);
  }
}

void RowSorter::use_store(const std::optional<Destination>& destination, const Json& saved) {
  if (!destination) return;
  remote_ = std::make_shared<RemoteBuckets>(destination->output, buckets_.size(), saved);
  if (remote_->batch_bytes() == 0) remote_.reset();
}

bool RowSorter::has_sent() const { return remote_ && remote_->has_sent(); }

void RowSorter::send_all() {
  for (std::size_t i = drained_; i < buckets_.size(); ++i) flush(i);
  if (std::exchange(unsent_, 0) == 0) return;
  std::vector<fs::path> files(drained_);
  while (files.size() < buckets_.size()) files.push_back(file_of(files.size()));
  remote_->send(files);
}

fs::path RowSorter::file_of(std::size_t bucket) const {
  // A checkpoint from before must not take the later rows for its own.
  return prefix_.native() + (has_sent() ? "-rest-" : "-") + std::to_string(bucket);
}

void RowSorter::add(std::uint64_t key, std::uint64_t origin, std::span<const std::string_view> values) {
  const std::size_t number = (key - first_key_) / keys_per_bucket_;
  Buffer<char>& out = buckets_.at(number).pending;
  PackedHeader header{sizeof(PackedHeader), key, origin};
  for (const std::string_view value : values) header.bytes += sizeof(std::uint64_t) + value.size();
  pack(header, out);
  for (const std::string_view value : values) {
    pack<std::uint64_t>(value.size(), out);
    out.append(value);
  }
  count_row(number);
}

void RowSorter::add_packed(std::uint64_t key, std::string_view packed) {
  const std::size_t number = (key - first_key_) / keys_per_bucket_;
  buckets_.at(number).pending.append(packed);
  count_row(number);
}

void RowSorter::count_row(std::size_t bucket) {
  ++buckets_[bucket].rows;
  // A single bucket stays in memory while it fits.
  const bool may_stay = buckets_.size() == 1 && buckets_[0].written == 0;
  const std::uint64_t limit = may_stay ? memory_ : std::min(kMaxWriteBytes, memory_ / 4 / buckets_.size());
  if (buckets_[bucket].pending.size() > limit) flush(bucket);
  if (remote_ && unsent_ > remote_->batch_bytes()) send_all();
}

void RowSorter::flush(std::size_t number) {
  Bucket& bucket = buckets_[number];
  if (bucket.pending.empty()) return;
  // No file stays open, since there may be more buckets than a process may have open files.
  File::touch(file_of(number))
      .write_at(bucket.pending.view(), bucket.written - (remote_ ? remote_->sent(number) : 0));
  unsent_ += bucket.pending.size();
  bucket.written += bucket.pending.size();
  bucket.pending.clear();
  if (bucket.pending.capacity() > memory_ / 2 / buckets_.size()) bucket.pending = {};
}

bool RowSorter::drain_bucket(FunctionRef<void(std::span<const Row>)> take,
                             const std::function<void()>& poll) {
  if (drained_ == buckets_.size()) return false;
  const std::size_t number = drained_;
  Bucket& bucket = buckets_[number];
  const bool is_remote = has_sent();
  if (is_remote) {
    send_all();
    remote_->fetch(number, file_of(number), poll);
  }
  if (bucket.written + bucket.pending.size() + bucket.rows * sizeof(Row) > memory_ && bucket.rows > 1 &&
      keys_per_bucket_ > 1) {
    divide(number, take, poll);
  } else {
    if (bucket.written == 0) {
      loaded_ = std::move(bucket.pending);
    } else {
      loaded_.clear();
      read_exactly(File::open(file_of(number)), 0, bucket.written, loaded_);
      loaded_.append(bucket.pending.view());
    }
    std::vector<Row> rows;
    rows.reserve(bucket.rows);
    for (const char* at = loaded_.begin(); at < loaded_.end(); at += rows.back().bytes())
      rows.push_back({unpack<PackedHeader>(at).key, at});
    std::ranges::sort(rows, {}, &Row::key);
    take(rows);
  }
  if (is_remote) fs::remove(file_of(number));
  bucket = {};
  ++drained_;
  return true;
}

void RowSorter::divide(std::size_t number, FunctionRef<void(std::span<const Row>)> take,
                       const std::function<void()>& poll) {
  for (std::size_t i = number; i < buckets_.size(); ++i) {
    flush(i);
    buckets_[i].pending = {};
  }
  loaded_ = {};
  const Bucket& bucket = buckets_[number];
  const std::uint64_t first_key = first_key_ + number * keys_per_bucket_;
  RowSorter inner(file_of(number), first_key, first_key + std::min(keys_per_bucket_, UINT64_MAX - first_key),
                  bucket.written + bucket.rows * sizeof(Row), memory_);
  const File file = File::open(file_of(number));
  Buffer<char> block;
  for (std::uint64_t offset = 0, wanted = kMaxWriteBytes; offset < bucket.written; poll()) {
    block.clear();
    read_exactly(file, offset, std::min(wanted, bucket.written - offset), block);
    wanted = kMaxWriteBytes;
    for (std::string_view rest = block.view(); rest.size() >= sizeof(PackedHeader);) {
      const auto header = unpack<PackedHeader>(rest.data());
      wanted = std::max(kMaxWriteBytes, header.bytes);
      if (header.bytes > rest.size()) break;
      inner.add_packed(header.key, rest.substr(0, header.bytes));
      rest.remove_prefix(header.bytes);
      offset += header.bytes;
    }
  }
  while (inner.drain_bucket(take, poll)) inner.remove_drained();
}

Json RowSorter::save() {
  if (has_sent()) send_all();
  Json buckets = Json::array();
  for (std::size_t i = 0; i < buckets_.size(); ++i) {
    flush(i);
    Bucket& bucket = buckets_[i];
    if (std::exchange(bucket.synced, bucket.written) != bucket.written && !has_sent())
      File::open(file_of(i)).sync();
    buckets.push_back(Json::object({{"bytes", bucket.written}, {"rows", bucket.rows}}));
  }
  Json saved = Json::object(
      {{"keys_per_bucket", std::to_string(keys_per_bucket_)}, {"drained", drained_}, {"buckets", buckets}});
  if (has_sent()) saved.set("remote", remote_->save());
  return saved;
}

void RowSorter::remove_drained() {
  for (; removed_ < drained_; ++removed_) fs::remove(file_of(removed_));
}

}  // namespace tokenmill
