#include "store/upload/remote_buckets.h"

#include <fmt/format.h>

#include <algorithm>
#include <random>

#include "base/buffer.h"
#include "base/file.h"
#include "base/printable.h"
#include "base/text.h"
#include "base/threads.h"
#include "store/remote/locations.h"
#include "store/upload/leftovers.h"
#include "store/upload/upload_store.h"
#include "tokenmill/error.h"

namespace tokenmill {
namespace {

namespace fs = std::filesystem;

constexpr std::uint64_t kPiecesInBatch = 16;

void read_in_steps(const ReadAt& read_at, FunctionRef<void(std::string_view, std::uint64_t)> visit) {
  constexpr std::size_t kStep = std::size_t{256} << 10;
  Buffer<char> block;
  char* const bytes = block.prepare(kStep);
  for (std::uint64_t offset = 0, count = kStep; read_at && count == kStep; offset += count) {
    count = read_at({bytes, kStep}, offset);
    visit({bytes, count}, offset);
  }
}

void hash_file(const fs::path& path, Hasher& hasher) {
  read_in_steps(files_at(path.parent_path())(path.filename()),
                [&](std::string_view bytes, std::uint64_t /*offset*/) { hasher.update(bytes); });
}

[[noreturn]] void refuse_bucket(const std::string& url) {
  throw DatasetError("the rows that waited in " + printable(shown_location(url)) + " are lost or damaged",
                     "Run the command again.");
}

}  // namespace

RemoteBuckets::RemoteBuckets(std::string output, std::size_t count, const Json& saved)
    : output_(std::move(output)),
      batch_bytes_(kPiecesInBatch * UploadStore::installed->piece_bytes(output_)),
      folder_(saved["folder"].string_or("")),
      buckets_(count) {
  if (!has_sent()) return;
  parallel_for(count, kMaxUploadRequests, [&](std::size_t i) {
    const Json& bucket = saved.at("buckets").as_array().at(i);
    buckets_[i].sent = bucket.at("sent").as_count();
    if (!buckets_[i].hasher.restore(from_hex(bucket.at("hasher").as_string()))) refuse_bucket(url_of(i));
    chain_of(i);
  });
}

std::string RemoteBuckets::url_of(std::size_t bucket) const {
  return location_in(output_, fmt::format("{}/{}", folder_, bucket));
}

std::vector<std::uint64_t> RemoteBuckets::chain_of(std::size_t bucket) const {
  // A killed run may have left files that are no links of it.
  const FileSizes sizes = sizes_below(url_of(bucket));
  std::vector<std::uint64_t> offsets{0};
  while (offsets.back() != sent(bucket)) {
    const auto link = sizes.find(std::to_string(offsets.back()));
    if (link == sizes.end() || link->second == 0) refuse_bucket(url_of(bucket));
    offsets.push_back(offsets.back() + link->second);
  }
  return offsets;
}

void RemoteBuckets::send(const std::vector<fs::path>& files) {
  if (!has_sent()) {
    std::random_device random;
    folder_ = fmt::format("{}{:08x}{:08x}", kBucketsPrefix, random(), random());
    if (!UploadMark::read(output_)) UploadMark().write(output_);
  }
  parallel_for(buckets_.size(), kMaxUploadRequests, [&](std::size_t i) {
    const fs::path& file = files[i];
    if (!fs::exists(file)) return;
    UploadStore::installed->put(file, location_in(url_of(i), std::to_string(sent(i))));
    hash_file(file, buckets_[i].hasher);
    buckets_[i].sent += fs::file_size(file);
    fs::remove(file);
  });
}

void RemoteBuckets::fetch(std::size_t bucket, const fs::path& file, const std::function<void()>& poll) const {
  const std::vector<std::uint64_t> offsets = chain_of(bucket);
  const File out = File::create(file);
  const auto fetch_link = [&](std::size_t i) {
    read_in_steps(
        files_at(url_of(bucket))(std::to_string(offsets[i])),
        [&](std::string_view bytes, std::uint64_t offset) { out.write_at(bytes, offsets[i] + offset); });
  };
  parallel_for(offsets.size() - 1, kMaxUploadRequests, fetch_link, poll);
  Hasher fetched;
  hash_file(file, fetched);
  if (fetched.hex() == buckets_[bucket].hasher.hex()) return;
  // So that the next run does not go on from it.
  UploadStore::installed->remove(location_in(url_of(bucket), "0"));
  refuse_bucket(url_of(bucket));
}

Json RemoteBuckets::save() const {
  Json buckets = Json::array();
  for (const Bucket& bucket : buckets_)
    buckets.push_back(Json::object({{"sent", bucket.sent}, {"hasher", to_hex(bucket.hasher.save())}}));
  return Json::object({{"folder", folder_}, {"buckets", buckets}});
}

}  // namespace tokenmill
