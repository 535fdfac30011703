#include "export/job.h"

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <utility>

#include "base/hash.h"
#include "base/threads.h"
#include "base/utf8.h"
#include "exec/ordered_chunks.h"
#include "io/read_scope.h"

namespace tokenmill::exporting {
namespace {

constexpr std::chrono::milliseconds kPollInterval{20};

/// Ends the work on one shard because that on another has failed.
struct Abandoned : std::exception {};

struct ShardStream {
  const Shard& shard;
  std::uint64_t chunk_tokens;
  FunctionRef<void(Chunk&)> encode;
  FunctionRef<void(const Chunk&)> commit;
  SampleRange rest = shard.range;
  std::uint64_t tokens_taken = 0;
  Hasher hasher{};
};

class ShardWorker final : public ChunkWorker {
 public:
  ShardWorker(ShardStream& stream, std::size_t buffers) : stream_(stream) { chunk_.buffers.resize(buffers); }

  bool claim() override {
    if (stream_.rest.first == stream_.rest.end) return false;
    chunk_.samples = stream_.shard.split.take(stream_.rest, stream_.chunk_tokens, std::move(chunk_.samples));
    stream_.rest.first += chunk_.samples.size();
    chunk_.first_token = stream_.tokens_taken;
    stream_.tokens_taken += chunk_.samples.tokens();
    return true;
  }

  void process() override {
    for (Bytes& buffer : chunk_.buffers) buffer.clear();
    const ReadScope scope;
    stream_.encode(chunk_);
    hashes_.clear();
    for (const Bytes& buffer : chunk_.buffers) append_number(hashes_, hash64_of_block(buffer.view()));
  }

  void commit() override {
    stream_.commit(chunk_);
    stream_.hasher.update(hashes_.view());
  }

 private:
  ShardStream& stream_;
  Chunk chunk_;
  Bytes hashes_;
};

}  // namespace

const Split& Job::train() const {
  const auto found = std::ranges::find(splits, "train", &Split::name);
  return found == splits.end() ? splits.front() : *found;
}

const Split* Job::validation() const {
  for (const char* name : {"validation", "val", "valid", "dev", "test"}) {
    const auto found = std::ranges::find(splits, name, &Split::name);
    if (found != splits.end() && &*found != &train()) return &*found;
  }
  return nullptr;
}

std::filesystem::path Job::folder_of(const Split& split) const {
  return has_named_splits ? split.name() : "";
}

std::string Job::quoted(const std::filesystem::path& inner) const {
  const std::filesystem::path path = inner.empty() ? folder.output() : folder.output() / inner;
  return Json(utf8::replace_invalid(path.string())).dump();
}

Json::Array Job::for_each_shard(const Split& split, std::uint64_t bytes_per_token,
                                FunctionRef<Json(const Shard&)> write) {
  const std::vector<SampleRange> ranges =
      split.shards(shard_bytes / (bytes_per_token + split.other_bytes() / split.tokens()));
  const unsigned threads = options.threads == 0 ? default_threads() : options.threads;
  const auto each = static_cast<unsigned>(std::max<std::size_t>(threads / ranges.size(), 1));
  Json::Array results(ranges.size());
  const auto writers = static_cast<unsigned>(std::min<std::size_t>(threads, ranges.size()));
  std::mutex mutex;
  std::condition_variable shard_done;
  std::size_t done = 0;
  // Each thread's last task is to wait for the others, since only the calling one notices Ctrl-C.
  parallel_for(ranges.size() + writers, writers, [&](std::size_t i) {
    try {
      if (i < ranges.size()) {
        results[i] = write({split, ranges[i], i, ranges.size(), each});
        const std::lock_guard lock(mutex);
        if (++done == ranges.size()) shard_done.notify_all();
        return;
      }
      for (;; poll()) {
        std::unique_lock lock(mutex);
        if (shard_done.wait_for(lock, kPollInterval, [&] { return done == ranges.size(); })) return;
      }
    } catch (const Abandoned&) {
      return;
    } catch (...) {
      has_failed_ = true;
      throw;
    }
  });
  split.reader().release();
  return results;
}

std::string Job::stream(const Shard& shard, std::size_t buffers, FunctionRef<void(Chunk&)> encode,
                        FunctionRef<void(const Chunk&)> commit, std::uint64_t chunk_tokens) {
  const auto commit_and_count = [&](const Chunk& chunk) {
    commit(chunk);
    count(shard, chunk.samples);
  };
  ShardStream stream{shard, chunk_tokens, encode, commit_and_count};
  run_in_order(
      shard.threads, [&] { return std::make_unique<ShardWorker>(stream, buffers); }, [this] { poll(); });
  return stream.hasher.hex();
}

void Job::count(const Shard& shard, const Samples& samples) {
  constexpr std::uint64_t kTokensMapped = std::uint64_t{8} << 20;
  std::uint64_t longest = 0;
  for (std::size_t i = 0; i < samples.size(); ++i) {
    std::uint64_t size = 0;
    for (const RowSpan& span : samples[i]) size += span.size;
    longest = std::max(longest, size);
  }
  for (std::uint64_t known = longest_; known < longest && !longest_.compare_exchange_weak(known, longest);) {
  }
  const std::uint64_t tokens = samples.tokens();
  if (tokens_done_.fetch_add(tokens) % kTokensMapped + tokens >= kTokensMapped)
    shard.split.reader().release();
}

void Job::poll() const {
  if (has_failed_) throw Abandoned();
  if (!options.progress || std::this_thread::get_id() != caller_) return;
  Progress progress{.tokens = tokens_done_};
  for (const Split& split : splits) {
    const std::size_t width = size_of(split.dataset().columns()[0].dtype);
    progress.bytes = progress.tokens * width;
    progress.total_bytes += split.tokens() * width;
  }
  options.progress(progress);
}

}  // namespace tokenmill::exporting
