#include "pipeline/chunk_counter.h"

#include <utility>

namespace tokenmill {
namespace {

/// Parses nothing, and only passes on the sink that it is given.
class SinkTaker final : public RecordParser {
 public:
  explicit SinkTaker(std::function<void(RecordSink&)> take) : take_(std::move(take)) {}
  void parse(Chunk& /*chunk*/, RecordSink& sink) const override { take_(sink); }

 private:
  std::function<void(RecordSink&)> take_;
};

}  // namespace

ChunkCounter::ChunkCounter(std::span<const std::unique_ptr<Encoder>> encoders, bool skip_bad,
                           unsigned threads, const std::function<void()>& check_stop)
    : lengths(encoders.size()), results_(encoders.size()), sinks_(encoders.size()) {
  for (const auto& encoder : encoders) encoders_.emplace_back(*encoder, skip_bad, threads, check_stop);
}

std::vector<RecordCounts> ChunkCounter::count_chunk(Chunk& chunk, const Input& input) {
  constexpr std::size_t kMaxKeptBytes = std::size_t{4} << 20;
  for (EncodedChunk& result : results_) result.clear();
  encode_from(0, chunk, input);
  std::vector<RecordCounts> counts;
  for (std::size_t i = 0; i < results_.size(); ++i) {
    for (const std::int32_t length : results_[i].rows[0].lengths()) ++lengths[i][length];
    counts.push_back(std::move(results_[i].record_counts));
    if (results_[i].memory() > kMaxKeptBytes) results_[i] = {};
  }
  return counts;
}

/// A ChunkEncoder takes records only during its encode(), so those calls nest, with the parsing innermost.
void ChunkCounter::encode_from(std::size_t encoder, Chunk& chunk, const Input& input) {
  if (encoder == encoders_.size()) {
    if (chunk.parser) chunk.parser->parse(chunk, *this);
    return;
  }
  Chunk stand_in;
  stand_in.parser = std::make_shared<SinkTaker>([&](RecordSink& sink) {
    sinks_[encoder] = &sink;
    encode_from(encoder + 1, chunk, input);
    stand_in.fault = chunk.fault;
  });
  encoders_[encoder].encode(stand_in, input, 0, results_[encoder]);
}

void ChunkCounter::accept(const Record& record) {
  for (RecordSink* sink : sinks_) {
    try {
      sink->accept(record);
    } catch (const BadRecord& fault) {
      sink->reject(record.line, fault);
    }
  }
}

void ChunkCounter::reject(std::uint64_t line, const BadRecord& fault) {
  for (RecordSink* sink : sinks_) sink->reject(line, fault);
}

void ChunkCounter::count(std::string_view name, std::uint64_t count) {
  for (RecordSink* sink : sinks_) sink->count(name, count);
}

}  // namespace tokenmill
