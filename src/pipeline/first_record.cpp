#include "pipeline/first_record.h"

#include <utility>

#include "records/formats.h"
#include "tokenmill/error.h"

namespace tokenmill {
namespace {

class FirstRecord final : public RecordSink, public ReadControl {
 public:
  FirstRecord(const Input& input, FunctionRef<void(std::span<const Value>)> take)
      : input_(input), take_(take) {}

  void accept(const Record& record) override {
    if (is_done) return;
    take_(record.values);
    is_done = true;
  }
  void reject(std::uint64_t line, const BadRecord& fault) override {
    if (is_done) return;
    throw DataError(input_.name, line, fault.what(),
                    fault.remedy().empty() ? "" : std::string(fault.remedy()) + ".");
  }
  void count(std::string_view /*name*/, std::uint64_t /*count*/) override {}

  void check_stop() override {}
  void wait_for_turn() override {}
  void run_on_calling_thread(const std::function<void()>& task) override { task(); }

  bool is_done = false;

 private:
  const Input& input_;
  FunctionRef<void(std::span<const Value>)> take_;
};

}  // namespace

void take_first_record(const Input& input, const ReadOptions& options,
                       FunctionRef<void(std::span<const Value>)> take) {
  FirstRecord first(input, take);
  const std::unique_ptr<RecordReader> reader = open_reader(input, options, first);
  while (!first.is_done) {
    Chunk chunk;
    reader->read(chunk);
    if (chunk.parser) chunk.parser->parse(chunk, first);
    if (chunk.fault) first.reject(chunk.fault->line, chunk.fault->fault);
    if (chunk.source && !first.is_done) throw DataError(input.name, 0, "it has no records");
  }
}

}  // namespace tokenmill
