#include "vocabulary/text_reading.h"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <optional>
#include <vector>

#include "base/require.h"
#include "options/option.h"
#include "pipeline/build_key.h"
#include "pipeline/reading.h"
#include "pipeline/scheduler.h"
#include "pipeline/shared_progress.h"
#include "store/manifest.h"
#include "store/metadata.h"
#include "vocabulary/chat_texts.h"

namespace tokenmill::vocabulary {
namespace {

/// The pipeline takes the count of tokens from the rows, so that of the words travels under this name.
constexpr std::string_view kWords = "words";

bool is_built(const Input& input) {
  return input.kind == Input::Kind::dataset || input.kind == Input::Kind::pair;
}

/// Makes no rows.
class SinkFeeder final : public Encoder {
 public:
  SinkFeeder(const BuildOptions& options, FunctionRef<std::unique_ptr<TextSink>()> make_sink)
      : make_sink_(make_sink) {
    require(options.kind == "text" || options.kind == "chat",
            "training reads text or chats; for other records, name the field with ‹--field›");
    require(options.kind == "chat" || options.chat == ChatOptions(),
            "‹--rename› and ‹--accept-loss› need ‹--as chat›");
    if (options.kind == "chat") chats_.emplace(options);
    schema_.fields = chats_ ? chats_->fields() : std::vector<Field>{{field_of(options)}};
    schema_.columns = {{std::string(kInputIds), ColumnLayout::ragged, Dtype::int32}};
    // The record, and a copy for each step that rewrites it.
    schema_.traits.memory_cost = chats_ ? kRenderedExamples.memory_cost : 6;
  }

  const Schema& schema() const override { return schema_; }

  std::string_view encode(const Record& record, const EncoderOutput& output) const override {
    RecordCounts& counts = output.record_counts;
    const std::uint64_t before = counts.text_bytes;
    const auto take = [&](std::string_view text) {
      if (text.empty()) return;
      counts.text_bytes += text.size();
      counts.count(kWords, own_sink().take(text, counts, output.check_stop));
    };
    if (chats_) {
      chats_->for_each(record.values, counts, take);
    } else {
      const Value& value = record.values[0];
      if (value.kind != ValueKind::text) throw wrong_type(schema_.fields[0].name, value, "text");
      take(value.text);
    }
    return counts.text_bytes == before ? "empty" : kKept;
  }

  void finish() {
    for (const std::unique_ptr<TextSink>& sink : sinks_) sink->finish();
  }

 private:
  TextSink& own_sink() const {
    thread_local std::uint64_t owner = 0;
    thread_local TextSink* sink = nullptr;
    if (owner == serial_) return *sink;
    const std::lock_guard lock(mutex_);
    sink = sinks_.emplace_back(make_sink_()).get();
    owner = serial_;
    return *sink;
  }

  static std::uint64_t next_serial() {
    static std::atomic<std::uint64_t> last = 0;
    return ++last;
  }

  /// Tells a thread's sink from one that it had for an earlier feeder.
  std::uint64_t serial_ = next_serial();
  std::optional<ChatTexts> chats_;
  Schema schema_;
  FunctionRef<std::unique_ptr<TextSink>()> make_sink_;
  mutable std::mutex mutex_;
  mutable std::vector<std::unique_ptr<TextSink>> sinks_;
};

}  // namespace

std::set<std::string> special_tokens_of_datasets(const InputList& list, const BuildOptions& options) {
  std::set<std::string> tokens;
  for (const Input& input : list.inputs) {
    if (!is_built(input)) continue;
    std::optional<Tokenizer> tokenizer = options.input_tokenizer;
    if (!tokenizer) {
      const Dataset dataset = input.dataset();
      // Its reader says what to do about that.
      if (!manifest_of(dataset).tokenizer) continue;
      tokenizer = dataset.tokenizer();
    }
    for (const AddedTokens::Entry& entry : tokenizer->engine().added_tokens().entries()) {
      if (entry.is_special) tokens.insert(entry.token.content);
    }
  }
  return tokens;
}

RecordCounts read_texts(const TextReading& reading, FunctionRef<std::unique_ptr<TextSink>()> make_sink) {
  const BuildOptions& options = reading.options;
  const std::vector<Input>& inputs = reading.inputs.inputs;
  require(options.kind != "chat" || std::ranges::none_of(inputs, is_built),
          "a dataset holds its chats as rendered text, so read it without ‹--as chat›");
  SinkFeeder feeder(options, make_sink);
  const BuildJob job{reading.inputs, feeder, std::nullopt, options, reading.open_table};
  check_job(job);
  const MemoryPlan plan(options, reading.tokenizer, feeder.schema().traits);

  RecordCounts counts;
  counts.count("files_passed_over", reading.inputs.ignored_files.size());
  SharedProgress progress(inputs);
  std::uint64_t earlier_bytes = 0;
  std::uint64_t earlier_records = 0;
  const auto note = [&](std::size_t /*input*/, EncodedChunk& chunk) {
    reading.list_dropped(chunk.dropped);
    if (auto words = chunk.record_counts.counts.extract(std::string(kWords)))
      chunk.record_counts.tokens = words.mapped();
    counts.add(chunk.record_counts);
    if (chunk.source) {
      earlier_bytes += chunk.source->bytes;
      if (!chunk.source->format.empty()) ++counts.formats[chunk.source->format];
      if (std::exchange(earlier_records, counts.read()) == counts.read())
        counts.count("files_without_records");
    }
    progress.update([&](Progress& now) {
      now.bytes = earlier_bytes + (chunk.source ? 0 : chunk.progress);
      now.records = counts.read();
      now.tokens = counts.tokens;
    });
  };
  run_schedule({inputs, 0, std::nullopt, read_options_of(job, plan), feeder, plan.threads, plan.backlog_bytes,
                note, [&] { progress.report_to(options.progress); }});
  feeder.finish();
  counts.check(inputs[0].name, inputs.size(), earlier_bytes, options.max_bad_share);
  return counts;
}

}  // namespace tokenmill::vocabulary
