#include "tokenizer/batching/text_tasks.h"

#include <algorithm>
#include <mutex>
#include <numeric>
#include <optional>

#include "base/scratch.h"
#include "base/threads.h"

namespace tokenmill {
namespace {

/// What a call costs beside its bytes.
constexpr std::size_t kTextOverhead = 32;
constexpr std::size_t kEncodeThreadBytes = 48 << 10;

}  // namespace

TextTasks::TextTasks(std::span<const std::string_view> texts, std::size_t thread_bytes,
                     unsigned max_threads) {
  std::size_t total = 0;
  for (const std::string_view text : texts) total += text.size() + kTextOverhead;
  if (const std::size_t useful = total / thread_bytes; useful > 1) {
    threads = std::min<std::size_t>(useful, max_threads != 0 ? max_threads : default_threads());
  }
  // Small enough for the threads to end together, and for Ctrl-C to feel prompt.
  const std::size_t largest = 4 * thread_bytes;
  const std::size_t task_bytes = threads == 1 ? largest : std::min(total / threads / 8, largest);
  std::size_t bytes = 0;
  for (std::size_t i = 0; i < texts.size(); ++i) {
    bytes += texts[i].size() + kTextOverhead;
    if (bytes < task_bytes && i + 1 < texts.size()) continue;
    starts.push_back(i + 1);
    bytes = 0;
  }
}

TokenRows encode_rows(std::span<const std::string_view> texts, EncodeTexts encode, unsigned max_threads,
                      const std::function<void()>& poll) {
  const TextTasks tasks(texts, kEncodeThreadBytes, max_threads);
  TokenRows rows;
  rows.offsets.resize(texts.size() + 1);
  const auto all = std::make_shared<Buffer<TokenId>>();
  // A task that finishes before its turn leaves its ids here, for the one that it waits for to append.
  std::vector<std::optional<std::vector<TokenId>>> early(tasks.size());
  std::size_t appended = 0;
  std::mutex mutex;
  parallel_for(
      tasks.size(), tasks.threads,
      [&](std::size_t task) {
        Scratch<TokenId> ids;
        Scratch<EncodedText> results;
        const std::size_t first = tasks.starts[task];
        results->resize(tasks.starts[task + 1] - first);
        encode(texts.subspan(first, results->size()), *ids, results->data());
        std::size_t hits = 0;
        for (std::size_t i = 0; i < results->size(); ++i) {
          hits += (*results)[i].special_tokens;
          rows.offsets[first + i + 1] = (*results)[i].end - (i == 0 ? 0 : (*results)[i - 1].end);
        }
        const std::lock_guard lock(mutex);
        rows.special_token_hits += hits;
        if (task != appended) {
          early[task].emplace(ids->begin(), ids->end());
          return;
        }
        all->append(ids->span());
        for (++appended; appended < tasks.size() && early[appended]; early[appended++].reset()) {
          all->append(*early[appended]);
        }
      },
      poll);
  std::partial_sum(rows.offsets.begin(), rows.offsets.end(), rows.offsets.begin());
  all->prepare(1);
  rows.ids = {all, all->data()};
  return rows;
}

}  // namespace tokenmill
