#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <memory>

#include "curation/corpus.h"
#include "curation/stages.h"
#include "exec/ordered_chunks.h"

namespace tokenmill::curation {

/// Calls `visit(state, row)` for each row in [first, end), on the work's threads and in no order. Each thread
/// has a State of its own.
template <typename State, typename Visit>
void scan_rows(const Corpus& corpus, std::uint64_t first, std::uint64_t end, const Work& work, Visit visit) {
  constexpr std::uint64_t kChunkTokens = std::uint64_t{1} << 20;
  struct Shared {
    const Corpus& corpus;
    Visit& visit;
    std::uint64_t chunk_rows;
    std::uint64_t end;
    std::atomic<std::uint64_t> next;
  };
  struct Worker final : ChunkWorker {
    explicit Worker(Shared& of_all) : shared(of_all) {}

    bool claim() override {
      from = shared.next;
      shared.next = to = std::min(from + shared.chunk_rows, shared.end);
      return from != to;
    }
    void process() override {
      for (std::uint64_t row = from; row < to; ++row) shared.visit(state, row);
      shared.corpus.release(from, to);
    }
    void commit() override {}

    Shared& shared;
    State state;
    std::uint64_t from = 0;
    std::uint64_t to = 0;
  };
  if (first == end) return;
  Shared shared{corpus, visit, kChunkTokens / (corpus.tokens() / corpus.rows() + 16) + 1, end, first};
  run_in_order(
      static_cast<unsigned>(std::min<std::uint64_t>(work.threads, (end - first) / shared.chunk_rows + 1)),
      [&] { return std::make_unique<Worker>(shared); },
      [&] { work.progress(static_cast<double>(shared.next - first) / static_cast<double>(end - first)); });
}

}  // namespace tokenmill::curation
