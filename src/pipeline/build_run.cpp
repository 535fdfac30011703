#include "pipeline/build_run.h"

#include <algorithm>
#include <atomic>

#include "encoders/file_log.h"
#include "pipeline/checkpoint.h"
#include "pipeline/media_log.h"
#include "pipeline/memory_plan.h"
#include "pipeline/reading.h"
#include "pipeline/scheduler.h"
#include "pipeline/shared_progress.h"
#include "records/fingerprint.h"
#include "records/shards.h"
#include "store/checkpoint_file.h"
#include "store/dataset_writer.h"
#include "tokenizer/engine.h"
#include "tokenmill/error.h"

namespace tokenmill {
namespace {

std::string key_of(const BuildJob& job, const Manifest& manifest) {
  Hasher hasher;
  hasher.update(manifest.build.at("key").as_string());
  for (const Input& input : job.inputs.inputs) hasher.update({input.name.c_str(), input.name.size() + 1});
  return hasher.hex();
}

void number_rows(ColumnBatch& column, std::uint64_t first_row) {
  const std::span<std::int64_t> numbers = column.numbers_as<std::int64_t>();
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    if (numbers[i] == kRowNumber) numbers[i] = static_cast<std::int64_t>(first_row + i);
  }
}

/// Rows that have been written may be corrupt, so the build must go back.
struct LateDamage : std::exception {
  std::size_t input = 0;
  std::shared_ptr<const BadRecord> damage;
  /// The last one from before that input, if any.
  std::shared_ptr<const Checkpoint> checkpoint;
  std::uint64_t resumed_bytes = 0;
};

class BuildRun {
 public:
  BuildRun(const BuildJob& job, const std::vector<Input>& inputs, Manifest manifest, Staging& staging)
      : job_(job),
        inputs_(inputs),
        manifest_(std::move(manifest)),
        staging_(staging),
        timer_(job.checkpoint_interval) {}

  std::uint64_t run() {
    complete_roles(manifest_);
    const MemoryPlan plan(job_.options, job_.tokenizer, manifest_.traits);
    if (!resume()) {
      staging_.clear();
      state_ = {};
      state_.key = key_of(job_, manifest_);
      state_.record_counts.count("files_passed_over", job_.inputs.ignored_files.size());
      open_files({});
    }
    if (const auto& tokenizer = job_.carried_tokenizer())
      writer_->start_tokenizer_files(tokenizer->engine().files());
    encode(plan);

    try {
      // A shard may well be empty, or hold most of the faults. The merge checks the sum.
      if (!job_.options.shard)
        state_.record_counts.check(inputs_[0].name, inputs_.size(), earlier_bytes_,
                                   job_.options.max_bad_share);
    } catch (const DataError&) {
      staging_.keep(false);
      throw;
    }
    manifest_.records = state_.record_counts.to_json();
    writer_->finish(manifest_);
    // A hook may read any other file too.
    if (file_log_ && !job_.options.media_hook) keep_media_log(*file_log_, staging_.folder());
    return progress_.now().resumed_bytes;
  }

 private:
  void open_files(const Json& saved) {
    writer_.emplace(staging_, manifest_.columns, saved);
    if (job_.encoder.schema().reads_media) file_log_.emplace(staging_.scratch() / kMediaLog, saved);
  }

  bool resume() {
    std::optional<Checkpoint> saved = Checkpoint::load(staging_);
    if (!saved || saved->key != key_of(job_, manifest_)) return false;
    // Shards go by the date that they have agreed on.
    const std::string& date = saved->record_counts.date;
    if (clock_ && !date.empty() && clock_->is_agreed && date != clock_->text()) return false;
    try {
      open_files(saved->files);
      const std::vector<Source> sources = parse_sources(read_file(staging_.folder() / kSourcesFile));
      const auto poll = [this] { report(); };
      const auto is_unchanged = [&](const Input& input, const Source& source) {
        return has_content(input, source, poll);
      };
      if (!std::ranges::equal(std::span(inputs_).first(saved->input), sources, is_unchanged)) return false;
      if (saved->position && !leads_to(inputs_[saved->input], *saved->position, poll)) return false;
      if (file_log_ && !are_as_logged(file_log_->file().path(), poll)) return false;
    } catch (const DatasetError&) {
      return false;
    }
    if (clock_ && !date.empty()) clock_->set(date);
    state_ = std::move(*saved);
    for (const Input& input : std::span(inputs_).first(state_.input))
      earlier_bytes_ += input.bytes_before(input.bytes);
    progress_.update([&](Progress& now) { now.bytes = now.resumed_bytes = earlier_bytes_ + state_.bytes; });
    note_checkpoint();
    return true;
  }

  void encode(const MemoryPlan& plan) {
    const ReadOptions reading = read_options_of(job_, plan);
    const Spill spill{staging_.scratch(), plan.backlog_bytes / plan.threads / manifest_.columns.size()};
    try {
      run_schedule({.inputs = inputs_,
                    .first_input = state_.input,
                    .resume = state_.position,
                    .reading = reading,
                    .encoder = job_.encoder,
                    .threads = plan.threads,
                    .backlog_bytes = plan.backlog_bytes,
                    .write = std::bind_front(&BuildRun::write, this),
                    .poll = [this] { report(); },
                    .after_write = std::bind_front(&BuildRun::write_late, this),
                    .spill = spill,
                    .later_input_bytes = plan.later_input_bytes,
                    .go_back = std::bind_front(&BuildRun::go_back, this)});
    } catch (...) {
      // A build too short for a first checkpoint is not worth leaving files behind.
      if (last_checkpoint_ && can_checkpoint_) save_if_possible();
      if (inputs_.empty() || !inputs_[0].slice || state_.input != 0) throw;
      rethrow_with_true_line(inputs_[0], reading, [this] { report(); });
    }
  }

  void write(std::size_t input, EncodedChunk& chunk) {
    can_checkpoint_ = false;
    if (const auto column = job_.encoder.schema().numbered_column; column && manifest_.numbered.empty())
      number_rows(chunk.rows[*column], job_.rows_before.value_or(0) + writer_->rows());
    writer_->append(chunk.rows, chunk.origins.span(), &chunk.late_writes);
    writer_->add_dropped(chunk.dropped);
    if (file_log_) file_log_->append(chunk.file_log);
    state_.record_counts.add(chunk.record_counts);
    if (clock_ && clock_->was_read() && state_.record_counts.date.empty())
      state_.record_counts.date = clock_->text();
    state_.records += chunk.record_counts.read();
    state_.bytes = inputs_[input].bytes_before(chunk.progress);
    state_.position = std::move(chunk.next);
    met_stream_ |= !inputs_[input].can_be_read_twice();
    if (chunk.source) {
      chunk.source->records = std::exchange(state_.records, 0);
      if (chunk.source->records == 0) state_.record_counts.count("files_without_records");
      if (chunk.source->slice && input == 0)
        chunk.source->slice->dropped = state_.record_counts.read() - state_.record_counts.kept;
      // A file that several shards share is counted by the first.
      if (!chunk.source->format.empty() && chunk.source->slice.value_or(Slice{}).begin == 0)
        ++state_.record_counts.formats[chunk.source->format];
      writer_->add_source(*chunk.source);
      earlier_bytes_ += inputs_[input].bytes_before(chunk.source->bytes);
      state_.bytes = 0;
      state_.input = input + 1;
      checkpoint_before_input_ = last_checkpoint_;
    }
    const bool resumable = !met_stream_ && (chunk.source || state_.position);
    // So that the next damaged file does not undo this work.
    const bool has_gone_back = chunk.source && inputs_[input].damage;
    if (resumable && (timer_.is_due() || has_gone_back)) {
      for (const auto& task : std::exchange(chunk.late_writes, {})) task();
      save();
    }
    can_checkpoint_ = resumable;
    ++late_chunks_;

    progress_.update([&](Progress& now) {
      now.bytes = earlier_bytes_ + state_.bytes;
      now.records = state_.record_counts.read();
      now.tokens = state_.record_counts.tokens;
    });
  }

  void go_back(std::size_t input, const std::shared_ptr<const BadRecord>& damage) {
    can_checkpoint_ = false;
    if (inputs_[input].damage || !std::ranges::all_of(inputs_, &Input::can_be_read_twice)) return;
    LateDamage found;
    found.input = input;
    found.damage = damage;
    found.checkpoint = checkpoint_before_input_;
    found.resumed_bytes = progress_.now().resumed_bytes;
    throw std::move(found);
  }

  void note_checkpoint() {
    last_checkpoint_ = std::make_shared<Checkpoint>(state_);
    if (!state_.position) checkpoint_before_input_ = last_checkpoint_;
  }

  void write_late(const EncodedChunk& chunk) {
    const auto count_down = [this] {
      --late_chunks_;
      late_chunks_.notify_all();
    };
    try {
      for (const auto& task : chunk.late_writes) task();
    } catch (...) {
      has_hole_ = true;
      count_down();
      throw;
    }
    count_down();
  }

  void save() {
    for (unsigned count = 0; (count = late_chunks_) != 0;) late_chunks_.wait(count);
    if (has_hole_) return;
    state_.files = writer_->save();
    if (file_log_) file_log_->save(state_.files);
    state_.save(staging_);
    staging_.keep(true);
    note_checkpoint();
    timer_.restart();
  }

  void save_if_possible() {
    try {
      save();
    } catch (const std::filesystem::filesystem_error&) {
      return;  // The last checkpoint still holds, and the first error is the one to report.
    } catch (const Error&) {
      return;  // The same, for a store that takes no more pieces.
    }
  }

  void report() const { progress_.report_to(job_.options.progress); }

  const BuildJob& job_;
  const std::vector<Input>& inputs_;
  Manifest manifest_;
  Staging& staging_;
  const std::shared_ptr<jinja::Clock> clock_ = job_.encoder.schema().clock;
  std::optional<DatasetWriter> writer_;
  std::optional<AppendFile> file_log_;

  Checkpoint state_;
  CheckpointTimer timer_;
  std::shared_ptr<const Checkpoint> last_checkpoint_;
  std::shared_ptr<const Checkpoint> checkpoint_before_input_;
  /// Whether state_ describes the files, at a place where a later run could go on.
  bool can_checkpoint_ = false;
  bool met_stream_ = false;
  /// How many chunks are counted in state_ and still being written, and whether writing one has failed.
  std::atomic<unsigned> late_chunks_ = 0;
  std::atomic<bool> has_hole_ = false;

  /// Of the inputs that are all written.
  std::uint64_t earlier_bytes_ = 0;
  SharedProgress progress_{inputs_};
};

}  // namespace

std::uint64_t fill_staging(const BuildJob& job, const Manifest& manifest, Staging& staging) {
  std::vector<Input> marked;
  for (std::optional<std::uint64_t> resumed_bytes;;) {
    try {
      return resumed_bytes.value_or(
          BuildRun(job, marked.empty() ? job.inputs.inputs : marked, manifest, staging).run());
    } catch (const LateDamage& found) {
      if (marked.empty()) marked = job.inputs.inputs;
      marked[found.input].damage = found.damage;
      found.checkpoint ? found.checkpoint->save(staging) : staging.clear();
      if (!resumed_bytes) resumed_bytes = found.resumed_bytes;
    }
  }
}

}  // namespace tokenmill
