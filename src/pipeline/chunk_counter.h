#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <span>
#include <unordered_map>
#include <vector>

#include "pipeline/encoded_chunk.h"

namespace tokenmill {

/// Parses chunks on one thread, and hands each record to several encoders. Each has a ChunkEncoder of its
/// own, so it keeps and drops what its build would.
class ChunkCounter final : RecordSink {
 public:
  ChunkCounter(std::span<const std::unique_ptr<Encoder>> encoders, bool skip_bad, unsigned threads,
               const std::function<void()>& check_stop);

  /// Returns each encoder's counts. Throws as ChunkEncoder::encode() does.
  std::vector<RecordCounts> count_chunk(Chunk& chunk, const Input& input);

  /// For each encoder, how many rows of all chunks so far have each length.
  std::vector<std::unordered_map<std::uint64_t, std::uint64_t>> lengths;

 private:
  void encode_from(std::size_t encoder, Chunk& chunk, const Input& input);
  void accept(const Record& record) override;
  void reject(std::uint64_t line, const BadRecord& fault) override;
  void count(std::string_view name, std::uint64_t count) override;

  std::deque<ChunkEncoder> encoders_;
  std::vector<EncodedChunk> results_;
  std::vector<RecordSink*> sinks_;
};

}  // namespace tokenmill
