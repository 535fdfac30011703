#include "pipeline/first_record.h"

#include <utility>

#include "records/formats.h"
#include "records/polling_control.h"
#include "tokenmill/error.h"

namespace tokenmill {
namespace {

class RecordTaker final : public RecordSink {
 public:
  /// `take` returns whether it wants more.
  RecordTaker(const Input& input, FunctionRef<bool(const Record&)> take) : input_(input), take_(take) {}

  /// Returns whether it has stopped before the end.
  bool read(const ReadOptions& options, const std::function<void()>& poll) {
    PollingControl control(poll);
    const std::unique_ptr<RecordReader> reader = open_reader(input_, options, control);
    for (bool is_last = false; !is_done_ && !is_last; poll()) {
      Chunk chunk;
      reader->read(chunk);
      if (chunk.parser) chunk.parser->parse(chunk, *this);
      if (chunk.fault) reject(chunk.fault->line, chunk.fault->fault);
      is_last = chunk.source.has_value();
    }
    return is_done_;
  }

 private:
  void accept(const Record& record) override { is_done_ = is_done_ || !take_(record); }
  void reject(std::uint64_t line, const BadRecord& fault) override {
    if (is_done_) return;
    throw DataError(input_.name, line, fault.what(),
                    fault.remedy().empty() ? "" : std::string(fault.remedy()) + ".");
  }
  void count(std::string_view /*name*/, std::uint64_t /*count*/) override {}

  const Input& input_;
  FunctionRef<bool(const Record&)> take_;
  bool is_done_ = false;
};

}  // namespace

void take_first_record(const Input& input, const ReadOptions& options,
                       FunctionRef<void(std::span<const Value>)> take) {
  const auto take_one = [&](const Record& record) {
    take(record.values);
    return false;
  };
  if (!RecordTaker(input, take_one).read(options, [] {})) throw DataError(input.name, 0, "it has no records");
}

void take_records(const Input& input, const ReadOptions& options, const std::function<void()>& poll,
                  FunctionRef<void(const Record&)> take) {
  const auto take_each = [&](const Record& record) {
    take(record);
    return true;
  };
  RecordTaker(input, take_each).read(options, poll);
}

}  // namespace tokenmill
