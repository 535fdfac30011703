#pragma once

#include <string>
#include <vector>

#include "records/formats.h"

namespace tokenmill {

/// Reads an input on one thread, and writes down all that comes of it.
class Reading final : RecordSink, ReadControl {
 public:
  struct Stop {
    Position position;
    /// How many events came before it.
    std::size_t events;
  };

  /// `after_chunk` is called between chunks.
  Reading(
      const std::string& path, const ReadOptions& options, const Position* resume = nullptr,
      const std::function<void()>& after_chunk = [] {}) {
    const Input input{path};
    const std::unique_ptr<RecordReader> reader = open_reader(input, options, *this, resume);
    while (true) {
      Chunk chunk;
      reader->read(chunk);
      if (chunk.parser) chunk.parser->parse(chunk, *this);
      if (chunk.fault) reject(chunk.fault->line, chunk.fault->fault);
      if (chunk.next) stops.push_back({*chunk.next, events.size()});
      if (chunk.source) {
        digest = chunk.source->digest;
        return;
      }
      after_chunk();
    }
  }

  /// Each as "line text" or "line !reason".
  std::vector<std::string> events;
  std::vector<Stop> stops;
  std::string digest;

 private:
  void accept(const Record& record) override {
    std::string& event = events.emplace_back(std::to_string(record.line));
    for (const Value& value : record.values) event.append(" ").append(value.text);
  }
  void reject(std::uint64_t line, const BadRecord& fault) override {
    events.push_back(std::to_string(line) + " !" + fault.reason());
  }
  void count(std::string_view /*name*/, std::uint64_t /*count*/) override {}
  void check_stop() override {}
  void wait_for_turn() override {}
  void run_on_calling_thread(const std::function<void()>& task) override { task(); }
};

}  // namespace tokenmill
