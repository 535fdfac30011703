#include "pipeline/memory_plan.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "base/cgroup_limits.h"
#include "base/text.h"
#include "base/threads.h"
#include "tokenizer/cache/piece_cache.h"
#include "tokenizer/engine.h"

namespace tokenmill {
namespace {

constexpr std::uint64_t kMiB = std::uint64_t{1} << 20;
constexpr std::uint64_t kLargestRecord = 2048 * kMiB;
constexpr std::uint64_t kMinFree = 32 * kMiB;
constexpr std::uint64_t kPerThread = 4 * kMiB;
constexpr unsigned kMaxThreads = 1024;

std::uint64_t page_bytes() { return static_cast<std::uint64_t>(sysconf(_SC_PAGESIZE)); }

/// The memory that a byte of ordinary text takes while it is encoded: itself, and up to four bytes of ids.
constexpr std::uint64_t kUsualCost = 5;

/// Compatibility forms make up to 33 bytes of three, which takes five times the memory.
bool may_expand_text(const Tokenizer& tokenizer) {
  const Stages& stages = tokenizer.engine().stages();
  const std::string json = stages.normalizer.dump() + stages.input_normalizer.dump();
  return std::ranges::any_of(std::array{"\"NFK", "\"Precompiled\"", "\"SentencePiece"},
                             [&](const char* type) { return json.find(type) != json.npos; });
}

/// A document is rarely one endless word, so its limit does not assume the worst.
std::uint64_t default_record_limit(const DatasetTraits& traits) {
  const std::uint64_t cost = traits.row_type == RowType::document ? 4 : traits.memory_cost;
  return std::min(kLargestRecord, installed_bytes() / cost);
}

/// One decompressor keeps about three threads busy. Each further one needs room for a usual file's ids.
std::uint64_t later_input_limit(unsigned threads) {
  return threads <= 3 ? 0 : std::min(256 * kMiB * (threads - 3), installed_bytes() / 8);
}

}  // namespace

std::uint64_t resident_bytes() {
  std::uint64_t mapped = 0;
  std::uint64_t resident = 0;
  std::ifstream("/proc/self/statm") >> mapped >> resident;
  return resident * page_bytes();
}

std::uint64_t installed_bytes() {
  const std::uint64_t bytes = static_cast<std::uint64_t>(sysconf(_SC_PHYS_PAGES)) * page_bytes();
  return std::min(bytes, cgroup_memory_limit().value_or(bytes));
}

std::uint64_t memory_left(std::uint64_t bound) {
  const std::uint64_t used = resident_bytes();
  if (bound >= used + kMinFree) return bound - used;
  throw std::invalid_argument(
      fmt::format("{} of memory is too little: the process uses {} already, and the work needs {} more",
                  format_bytes(bound), format_bytes(used), format_bytes(kMinFree)));
}

MemoryPlan::MemoryPlan(const BuildOptions& options, const std::optional<Tokenizer>& tokenizer,
                       const DatasetTraits& traits)
    : threads(std::min(options.threads != 0 ? options.threads : default_threads(), kMaxThreads)),
      backlog_bytes((24 + 4 * std::uint64_t{threads}) * kMiB),
      later_input_bytes(later_input_limit(threads)),
      large_chunk_bytes(32 * kMiB),
      max_record_bytes(options.max_record_size.value_or(default_record_limit(traits))),
      max_window_bytes(kLargestRecord),
      ahead_bytes(64 * kMiB * threads),
      max_page_bytes(2 * kLargestRecord),
      bounds_cache_(options.memory.has_value()) {
  if (!options.memory) return;
  const std::uint64_t free = memory_left(*options.memory);
  // Half is for the largest record. The other half goes in equal shares to the cache, the threads' buffers,
  // their decompressors and the backlog.
  const std::uint64_t cost =
      std::uint64_t{traits.memory_cost} * (tokenizer && may_expand_text(*tokenizer) ? 5 : 1);
  const std::uint64_t share = free / 8;
  threads = static_cast<unsigned>(std::min<std::uint64_t>(threads, share / kPerThread));
  backlog_bytes = std::min(backlog_bytes, share);
  later_input_bytes = std::min(later_input_limit(threads), share - backlog_bytes);
  large_chunk_bytes = std::min(large_chunk_bytes, share / threads / cost);
  max_window_bytes = std::clamp(share / threads, 8 * kMiB, max_window_bytes);
  ahead_bytes = std::min(ahead_bytes, share);
  max_page_bytes = free / 2;
  max_record_bytes = std::min(max_record_bytes, free / 2 / (options.max_record_size ? kUsualCost : cost));
  PieceCache::set_budget(std::min<std::uint64_t>(PieceCache::kDefaultBudget, share));
}

MemoryPlan::~MemoryPlan() {
  if (bounds_cache_) PieceCache::set_budget(PieceCache::kDefaultBudget);
}

}  // namespace tokenmill
