#include "pipeline/count.h"

#include <algorithm>
#include <deque>
#include <mutex>

#include "base/printable.h"
#include "base/require.h"
#include "pipeline/build_key.h"
#include "pipeline/chunk_counter.h"
#include "pipeline/reading.h"
#include "pipeline/scheduler.h"
#include "pipeline/shared_progress.h"

namespace tokenmill {
namespace {

using Encoders = std::vector<std::unique_ptr<Encoder>>;

/// Counts the inputs of one split.
class CountRun {
 public:
  CountRun(const BuildJob& job, const Encoders& encoders, SharedProgress& progress)
      : job_(job),
        inputs_(job.inputs.inputs),
        encoders_(encoders),
        figures_(encoders.size()),
        progress_(progress) {}

  std::vector<TokenCount::Figures> run() && {
    const MemoryPlan plan(job_.options, job_.tokenizer, job_.encoder.schema().traits);
    const ReadOptions reading = read_options_of(job_, plan);
    Schedule schedule{inputs_,
                      0,
                      {},
                      reading,
                      job_.encoder,
                      plan.threads,
                      plan.backlog_bytes,
                      [this](std::size_t input, EncodedChunk& chunk) { add_in_order(input, chunk); },
                      [this] { progress_.report_to(job_.options.progress); }};
    schedule.make_step = [&](const std::function<void()>& check_stop) -> Schedule::Step {
      const std::lock_guard lock(mutex_);
      ChunkCounter& counter = counters_.emplace_back(encoders_, reading.skip_bad, plan.threads, check_stop);
      return [this, &counter](Chunk& chunk, const Input& input, EncodedChunk& result) {
        std::vector<RecordCounts> counts = counter.count_chunk(chunk, input);
        result.progress = chunk.progress;
        result.source = std::move(chunk.source);
        const std::lock_guard waiting_lock(mutex_);
        waiting_[&result] = std::move(counts);
      };
    };
    run_schedule(schedule);

    for (std::size_t i = 0; i < figures_.size(); ++i) {
      for (const ChunkCounter& counter : counters_) {
        for (const auto& [length, rows] : counter.lengths[i]) figures_[i].lengths[length] += rows;
      }
      figures_[i].records.count("files_passed_over", job_.inputs.ignored_files.size());
      figures_[i].records.check(inputs_[0].name, inputs_.size(), earlier_bytes_, job_.options.max_bad_share);
    }
    return std::move(figures_);
  }

 private:
  void add_in_order(std::size_t input, const EncodedChunk& chunk) {
    const std::lock_guard lock(mutex_);
    std::vector<RecordCounts> counts = std::move(waiting_.extract(&chunk).mapped());
    records_of_input_ += counts[0].read();
    for (std::size_t i = 0; i < counts.size(); ++i) {
      if (chunk.source && records_of_input_ == 0) counts[i].count("files_without_records");
      if (chunk.source && !chunk.source->format.empty()) ++counts[i].formats[chunk.source->format];
      figures_[i].records.add(counts[i]);
    }
    if (chunk.source) {
      earlier_bytes_ += inputs_[input].bytes_before(chunk.source->bytes);
      records_of_input_ = 0;
    }
    progress_.update([&](Progress& progress) {
      progress.bytes = bytes_before_split_ + earlier_bytes_ + (chunk.source ? 0 : chunk.progress);
      progress.records += counts[0].read();
      progress.tokens += counts[0].tokens;
    });
  }

  const BuildJob& job_;
  const std::vector<Input>& inputs_;
  const Encoders& encoders_;
  std::vector<TokenCount::Figures> figures_;

  std::mutex mutex_;
  std::deque<ChunkCounter> counters_;
  /// The counts of chunks that wait for their turn, which decides what is the first dropped record.
  std::map<const EncodedChunk*, std::vector<RecordCounts>> waiting_;
  SharedProgress& progress_;
  std::uint64_t bytes_before_split_ = progress_.now().bytes;
  std::uint64_t earlier_bytes_ = 0;
  std::uint64_t records_of_input_ = 0;
};

Encoders encoders_for(std::span<const Tokenizer> tokenizers, const BuildOptions& options) {
  require(!tokenizers.empty(), "name at least one tokenizer");
  Encoders encoders;
  for (const Tokenizer& tokenizer : tokenizers) {
    const std::vector<Field>& fields =
        encoders.emplace_back(make_encoder(tokenizer, options))->schema().fields;
    require(std::ranges::equal(fields, encoders[0]->schema().fields, {}, &Field::name, &Field::name),
            printable(tokenizer.name()) + " needs other fields than " + printable(tokenizers[0].name()) +
                "; count them one at a time");
  }
  return encoders;
}

}  // namespace

bool is_counting_option(std::string_view name) {
  return !name.starts_with("validation") && name != "shard" && name != "force" && name != "append" &&
         name != "dtype";
}

std::vector<TokenCount> count_tokens(const InputList& inputs, std::span<const Tokenizer> tokenizers,
                                     BuildOptions options, const TableOpener& open_table) {
  detect_ids(options, inputs, open_table);
  const Encoders encoders = encoders_for(tokenizers, options);
  BuildJob job{inputs, *encoders[0], tokenizers[0], options, open_table};
  std::vector<std::string> splits = job.splits();
  if (std::ranges::count(inputs.inputs, "", &Input::split) != 0) splits.emplace_back();
  for (Input& input : job.inputs.inputs) input.split.clear();
  check_job(job);

  SharedProgress progress(inputs.inputs);
  std::vector<TokenCount> counts;
  for (const Tokenizer& tokenizer : tokenizers) counts.push_back({tokenizer.name(), {}, {}});
  for (const std::string& split : splits) {
    job.inputs.inputs.clear();
    std::ranges::copy_if(inputs.inputs, std::back_inserter(job.inputs.inputs),
                         [&](const Input& input) { return input.split == split; });
    std::vector<TokenCount::Figures> figures = CountRun(job, encoders, progress).run();
    job.inputs.ignored_files.clear();
    for (std::size_t i = 0; i < counts.size(); ++i) {
      counts[i].total.records.add(figures[i].records);
      for (const auto& [length, rows] : figures[i].lengths) counts[i].total.lengths[length] += rows;
      if (!split.empty()) counts[i].splits.emplace_back(split, std::move(figures[i]));
    }
  }
  return counts;
}

}  // namespace tokenmill
