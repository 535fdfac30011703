#include "store/rewrite/rewrite_run.h"

#include <algorithm>
#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "base/hash.h"
#include "base/threads.h"
#include "exec/ordered_chunks.h"
#include "store/checkpoint_file.h"
#include "store/dataset_writer.h"
#include "store/rewrite/rewrite_meter.h"
#include "store/rewrite/row_copier.h"
#include "store/rewrite/sorted_rows.h"
#include "store/verify.h"
#include "store/view.h"
#include "tokenmill/error.h"

namespace tokenmill {
namespace {

namespace fs = std::filesystem;

/// A chunk aims at this size. One with unusually long rows spills to a file at four times as much.
constexpr std::uint64_t kChunkBytes = std::uint64_t{1} << 20;
constexpr std::uint64_t kBytesPerThread = 16 * kChunkBytes;
constexpr unsigned kMaxDefaultThreads = 8;
constexpr std::uint64_t kDefaultSortBytes = std::uint64_t{96} << 20;

/// Decides about the rows of a whole dataset, of which views are the inputs.
class RowsLeftOut final : public Operation {
 public:
  RowsLeftOut(std::uint64_t rows, std::span<const RewriteInput* const> views) : is_in_view_(rows) {
    for (const RewriteInput* input : views) {
      const RowList& listed = *rows_in_whole(*input->member().view());
      for (std::uint64_t row = 0; row < listed.size(); ++row) is_in_view_[listed[row]] = true;
    }
  }

  const OperationPlan& plan() const override { return plan_; }
  void choose(std::uint64_t first, std::uint64_t end, RowSink& sink) const override {
    for (std::uint64_t row = first; row < end; ++row)
      is_in_view_[row] ? sink.pass(row) : sink.drop(row, "not_selected", "");
  }

 private:
  OperationPlan plan_;
  std::vector<bool> is_in_view_;
};

/// One run of a Rewrite, from its start or from a checkpoint.
class RewriteRun {
 public:
  RewriteRun(Operation& operation, const Rewrite& rewrite, Staging& staging)
      : operation_(operation),
        plan_(operation.plan()),
        options_(rewrite.options()),
        key_(rewrite.key()),
        whole_key_(rewrite.whole_key()),
        staging_(staging) {
    manifest_.columns = plan_.inputs[0].manifest.columns;
    for (const NewColumn& added : plan_.new_columns) manifest_.columns.push_back(added.column);
    for (const Member& member : plan_.inputs) keeps_origins_ &= member.manifest.has_origins();
  }

  RewriteRun(const RewriteRun&) = delete;
  RewriteRun& operator=(const RewriteRun&) = delete;

  void run() {
    const bool resumes = resume();
    if (!resumes) {
      staging_.clear();
      writer_.emplace(staging_, manifest_.columns);
    }
    join_provenance(resumes);
    copy_tokenizer();
    for (const auto& side : plan_.side_inputs) {
      if (side->dataset() != nullptr) check_checksums(*side->dataset(), poll_);
    }
    if (!resumes && has_views_ && plan_.inherits_record_counts) list_left_out();
    prepare();
    for (; next_input_ < inputs_.size(); ++next_input_) {
      RewriteInput& input = inputs_[next_input_];
      if (plan_.shard && (input.end_row() <= position_ || input.first_row() >= end_row_)) continue;
      input.open(plan_.order == RowOrder::concatenated, poll_);
      copy_rows(input);
      if (plan_.order == RowOrder::concatenated) copy_documents(input);
      input.close();
    }
    if (sorter_) write_sorted();
    describe_result();
    writer_->finish(manifest_);
  }

 private:
  class Worker final : public ChunkWorker {
   public:
    Worker(RewriteRun& run, const RewriteInput& input, std::uint64_t chunk_rows)
        : run_(run),
          end_row_(std::min(input.end_row(), run.end_row_)),
          chunk_rows_(chunk_rows),
          copier_(run.copier_for(input)) {}

    bool claim() override {
      first_ = run_.claimed_;
      end_ = run_.claimed_ = std::min(first_ + chunk_rows_, end_row_);
      return first_ != end_;
    }
    void process() override { copier_.copy(run_.operation_, first_, end_); }
    void commit() override { run_.write(copier_, end_); }

   private:
    RewriteRun& run_;
    std::uint64_t end_row_;
    std::uint64_t chunk_rows_;
    RowCopier copier_;
    std::uint64_t first_ = 0;
    std::uint64_t end_ = 0;
  };

  bool resume() {
    const Json saved = load_checkpoint(staging_);
    if (saved["key"] != Json(key_) || fs::exists(staging_.folder() / kManifestFile)) return false;
    try {
      if (saved.contains("sorter"))
        sorter_.emplace(bucket_prefix(), saved["sorter"], sort_bytes(), staging_.destination());
      writer_.emplace(staging_, manifest_.columns, saved.at("files"));
    } catch (const DatasetError&) {
      sorter_.reset();
      return false;
    }
    has_checkpoint_ = true;
    row_bytes_ = saved.at("row_bytes").as_count();
    next_input_ = saved.at("input").as_count();
    position_ = saved.at("position").as_count();
    meter_.counts.rows = meter_.counts.resumed_rows = position_ - first_row_;
    counts_ = RowCounts::from_json(saved);
    return true;
  }

  void prepare() {
    const auto show = [this](double share) {
      meter_.prepared = share;
      poll_();
    };
    const auto keep_scratch = [this] {
      if (!has_checkpoint_ && timer_.is_due()) save();
    };
    operation_.prepare({staging_.scratch(), poll_, show, keep_scratch});
    if (meter_.prepared) meter_.prepared = 1;
  }

  /// After a restart the files have the inputs' sources and dropped records already.
  void join_provenance(bool resumes) {
    writes_old_drops_ = !resumes && plan_.inherits_record_counts;
    for (const Member& member : plan_.inputs) {
      inputs_.emplace_back(member, total_rows_, provenance_.add(member));
      total_rows_ += member.rows;
      has_views_ |= member.view() != nullptr;
      poll_();
    }
    std::vector<Column> columns = std::move(manifest_.columns);
    manifest_ = provenance_.finish(plan_.inputs);
    manifest_.columns = std::move(columns);
    for (const NewColumn& added : plan_.new_columns) manifest_.roles.push_back(added.role);
    if (!plan_.inherits_record_counts) manifest_.records = RecordCounts().to_json();
    operation_.describe(provenance_.sources(), manifest_);
    end_row_ = plan_.shard ? plan_.shard->end_row : total_rows_;
    meter_.counts.total_rows = end_row_ - first_row_;
    if (const auto& shard = plan_.shard) {
      manifest_.build.set("shard", Json::object({{"index", shard->index},
                                                 {"count", shard->count},
                                                 {"key", whole_key_},
                                                 {"operation", plan_.name}}));
    }
    if (resumes) return;
    for (const Source& source : provenance_.sources()) writer_->add_source(source);
  }

  void copy_tokenizer() {
    if (!manifest_.tokenizer) return;
    const Member& first = plan_.inputs[0];
    const Checksums listed = first.manifest.all_files();
    for (const auto& [name, checksum] : manifest_.tokenizer->files) {
      std::string bytes;
      first.read_file(fs::path(first.manifest.tokenizer->folder) / name, listed,
                      [&](std::string_view block) { bytes += block; });
      writer_->add_tokenizer_files({{name, bytes}});
    }
  }

  RowCopier copier_for(const RewriteInput& input) const {
    return {input,
            manifest_.columns,
            provenance_.sources(),
            keeps_origins_,
            {staging_.scratch(), 4 * kChunkBytes}};
  }

  /// A row is left out only if no input has it, and several may be of one dataset.
  void list_left_out() {
    std::vector<std::vector<const RewriteInput*>> groups;
    std::map<std::string, std::size_t> places;
    for (const RewriteInput& input : inputs_) {
      const Member& member = input.member();
      const std::string identity = member.manifest.parts.empty() ? member.location : member.manifest.dump();
      const auto [place, is_new] = places.try_emplace(hash128(identity), groups.size());
      (is_new ? groups.emplace_back() : groups[place->second]).push_back(&input);
    }
    const auto is_view = [](const RewriteInput* input) { return input->member().view() != nullptr; };
    for (const auto& group : groups) {
      if (std::ranges::all_of(group, is_view)) list_left_out(group);
    }
  }

  void list_left_out(std::span<const RewriteInput* const> views) {
    const RewriteInput& view = *views[0];
    const Member member = Member::of(rows_of(whole_of(*view.member().view())));
    RewriteInput whole = view.whole(member);
    whole.open(false, poll_);
    const RowsLeftOut operation(member.rows, views);
    RowCopier copier = copier_for(whole);
    for (std::uint64_t first = 0; first < member.rows; first += options_.max_chunk_rows, poll_()) {
      copier.copy(operation, first, std::min(first + options_.max_chunk_rows, member.rows));
      writer_->add_dropped(copier.dropped);
      counts_.add(copier.counts);
    }
  }

  fs::path bucket_prefix() const { return staging_.scratch() / "bucket"; }
  /// A sorter's buckets come to a quarter more, and so do the threads' chunks.
  std::uint64_t sort_bytes() const { return options_.memory ? *options_.memory / 2 : kDefaultSortBytes; }

  unsigned threads() const {
    const std::uint64_t memory = options_.memory.value_or(UINT64_MAX) / (sorter_ ? 4 : 1);
    return static_cast<unsigned>(std::clamp<std::uint64_t>(
        memory / kBytesPerThread, 1,
        options_.threads != 0 ? options_.threads : std::min(default_threads(), kMaxDefaultThreads)));
  }

  void copy_rows(const RewriteInput& input) {
    const std::uint64_t row_bytes = std::max<std::uint64_t>(1, input.bytes_per_row());
    const std::uint64_t chunk_rows =
        std::clamp<std::uint64_t>(kChunkBytes / row_bytes, 1, options_.max_chunk_rows);
    claimed_ = position_;
    // Inputs that are not open yet may be bare pairs of an unknown size, so the first one sets the scale.
    if (row_bytes_ == 0) row_bytes_ = row_bytes;
    if (plan_.order == RowOrder::sorted && !sorter_) {
      const std::uint64_t limit = operation_.sort_key_limit();
      const std::uint64_t overhead = 40 + 8 * manifest_.columns.size();
      sorter_.emplace(bucket_prefix(), 0, limit, std::min(limit, total_rows_) * (row_bytes + overhead),
                      sort_bytes(), staging_.destination());
    }
    const auto useful = std::min<std::uint64_t>(threads(), (input.end_row() - claimed_) / chunk_rows + 1);
    run_in_order(
        static_cast<unsigned>(useful), [&] { return std::make_unique<Worker>(*this, input, chunk_rows); },
        poll_);
  }

  void write(RowCopier& chunk, std::uint64_t end) {
    sorter_ ? chunk.add_to(*sorter_) : writer_->append(chunk.batch, chunk.origins.span());
    writer_->add_dropped(chunk.dropped);
    counts_.add(chunk.counts);
    position_ = end;
    meter_.counts.rows = end - first_row_;
    meter_.counts.tokens = counts_.records.tokens;
    if (timer_.is_due()) save();
  }

  void write_sorted() {
    const auto take = [this](std::span<const RowSorter::Row> rows) {
      append_sorted(rows, manifest_.columns, keeps_origins_, *writer_, threads(), poll_);
      meter_.sorted_rows = writer_->rows();
    };
    while (sorter_->drain_bucket(take, poll_)) {
      const bool is_due = timer_.is_due();
      if (is_due) save();
      if (is_due || !has_checkpoint_) sorter_->remove_drained();
    }
  }

  void save() {
    Json state = Json::object({{"key", key_},
                               {"input", next_input_},
                               {"position", position_},
                               {"row_bytes", row_bytes_},
                               {"files", writer_->save()}});
    counts_.add_to(state);
    if (sorter_) state.set("sorter", sorter_->save());
    save_checkpoint(staging_, state);
    staging_.keep(has_checkpoint_ = true);
    timer_.restart();
  }

  void copy_documents(const RewriteInput& input) {
    constexpr std::size_t kDocumentsAtOnce = std::size_t{1} << 16;
    const DatasetReader& reader = input.reader().value();
    std::vector<std::int32_t> sizes;
    for (std::uint64_t document = 0, start = 0; document < reader.documents(); ++document) {
      const std::uint64_t end = reader.document_start(document + 1);
      sizes.push_back(static_cast<std::int32_t>(end - std::exchange(start, end)));
      if (sizes.size() < kDocumentsAtOnce && document + 1 < reader.documents()) continue;
      writer_->add_documents(std::exchange(sizes, {}));
      reader.release();
      poll_();
    }
  }

  void describe_result() {
    if (writer_->rows() != total_rows_ || !counts_.rows.dropped.empty() || has_views_ ||
        !counts_.edited.empty() || !plan_.inherits_record_counts) {
      RecordCounts record_counts = RecordCounts::from_json(manifest_.records);
      record_counts.kept = record_counts.tokens = 0;
      record_counts.add(counts_.records);
      manifest_.records = record_counts.to_json();
    }
    // The rows that views leave out count too.
    Json step =
        Json::object({{"operation", plan_.name},
                      {"options", plan_.options},
                      {"inputs", plan_.inputs.size()},
                      {"rows_in", has_views_ ? writer_->rows() + counts_.rows.read() : end_row_ - first_row_},
                      {"rows_out", writer_->rows()},
                      {"tokens_out", counts_.records.tokens}});
    counts_.describe(step);
    operation_.complete(step);
    step.set("key", key_);
    manifest_.history.push_back(std::move(step));
  }

  Operation& operation_;
  const OperationPlan& plan_;
  const RewriteOptions& options_;
  const std::string& key_;
  const std::string& whole_key_;
  Staging& staging_;
  Manifest manifest_;
  std::optional<DatasetWriter> writer_;
  bool writes_old_drops_ = false;
  ProvenanceMerger provenance_{[this](std::string_view lines) {
    if (writes_old_drops_) writer_->add_dropped(lines);
  }};
  std::vector<RewriteInput> inputs_;
  bool keeps_origins_ = true;
  std::uint64_t total_rows_ = 0;
  bool has_views_ = false;
  std::optional<RowSorter> sorter_;
  bool has_checkpoint_ = false;

  /// The first input that is not all written, and the first row that no worker has claimed.
  std::size_t next_input_ = 0;
  std::uint64_t claimed_ = 0;
  /// The rows that are this run's to write, and the first of them that is not written.
  std::uint64_t first_row_ = plan_.shard ? plan_.shard->first_row : 0;
  std::uint64_t end_row_ = 0;
  std::uint64_t position_ = first_row_;
  RowCounts counts_;
  RewriteMeter meter_;
  CheckpointTimer timer_{options_.checkpoint_interval};
  std::uint64_t row_bytes_ = 0;
  const std::function<void()> poll_ = [this] { options_.progress(meter_.read(plan_, row_bytes_)); };
};

}  // namespace

void run_rewrite(Operation& operation, const Rewrite& rewrite, Staging& staging) {
  RewriteRun(operation, rewrite, staging).run();
}

}  // namespace tokenmill
