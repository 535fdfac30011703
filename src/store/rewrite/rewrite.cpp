#include "store/rewrite/rewrite.h"

#include <algorithm>
#include <filesystem>
#include <stdexcept>
#include <utility>
#include <vector>

#include "base/hash.h"
#include "base/printable.h"
#include "base/require.h"
#include "base/threads.h"
#include "exec/ordered_chunks.h"
#include "store/checkpoint_file.h"
#include "store/dataset_writer.h"
#include "store/remote/locations.h"
#include "store/rewrite/row_copier.h"
#include "store/verify.h"
#include "tokenmill/error.h"

namespace tokenmill {
namespace {

namespace fs = std::filesystem;

/// Raised whenever the same decisions come to give other files.
constexpr int kRewriteRevision = 1;
/// A chunk aims at this size. One with unusually long rows spills to a file at four times as much.
constexpr std::uint64_t kChunkBytes = std::uint64_t{1} << 20;
constexpr std::uint64_t kBytesPerThread = 16 * kChunkBytes;
constexpr unsigned kMaxDefaultThreads = 8;

std::string fingerprint_of(const Member& member, const std::function<void()>& poll) {
  for (const Part& part : member.manifest.parts) {
    if (part.folder == ".") continue;
    const std::string inner = location_in(member.location, part.folder);
    if (const auto own = read_location(location_in(inner, kManifestFile))) check_as_merged(inner, *own, part);
  }
  // A manifest lists the checksums of all files.
  if (!member.manifest.parts.empty()) return hash128(member.manifest.dump());
  return (member.opened ? member.opened : rows_of(Dataset::open(member.location)))->fingerprint(poll);
}

/// One run of a Rewrite, from its start or from a checkpoint.
class RewriteRun {
 public:
  RewriteRun(Operation& operation, const Rewrite& rewrite, Staging& staging)
      : operation_(operation),
        plan_(operation.plan()),
        options_(rewrite.options()),
        key_(rewrite.key()),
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
    operation_.prepare(staging_.scratch(), poll_);
    while (next_input_ < inputs_.size()) {
      const std::span open =
          std::span(inputs_).subspan(next_input_, plan_.order == RowOrder::any ? inputs_.size() : 1);
      for (RewriteInput& input : open) input.open(plan_.order == RowOrder::concatenated, poll_);
      copy_rows(open);
      if (plan_.order == RowOrder::concatenated) copy_documents(open[0]);
      for (RewriteInput& input : open) input.close();
      next_input_ += open.size();
    }
    describe_result();
    writer_->finish(manifest_);
  }

 private:
  class Worker final : public ChunkWorker {
   public:
    Worker(RewriteRun& run, std::span<const RewriteInput> open, std::uint64_t chunk_rows)
        : run_(run),
          end_row_(open.back().end_row()),
          chunk_rows_(chunk_rows),
          copier_(open, run.manifest_.columns, run.provenance_.sources(), run.keeps_origins_,
                  {run.staging_.scratch(), 4 * kChunkBytes}) {}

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
      writer_.emplace(staging_, manifest_.columns, saved.at("files"));
    } catch (const DatasetError&) {
      return false;
    }
    next_input_ = saved.at("input").as_count();
    progress_.rows = progress_.resumed_rows = saved.at("position").as_count();
    counts_ = {RecordCounts::from_json(saved.at("records")), RecordCounts::from_json(saved.at("rows"))};
    return true;
  }

  /// After a restart the files have the inputs' sources and dropped records already.
  void join_provenance(bool resumes) {
    writes_old_drops_ = !resumes && plan_.inherits_record_counts;
    for (const Member& member : plan_.inputs) {
      inputs_.emplace_back(member, total_rows_, provenance_.add(member));
      total_rows_ += member.rows;
      poll_();
    }
    std::vector<Column> columns = std::move(manifest_.columns);
    manifest_ = provenance_.finish(plan_.inputs);
    manifest_.columns = std::move(columns);
    for (const NewColumn& added : plan_.new_columns) manifest_.roles.push_back(added.role);
    if (!plan_.inherits_record_counts) manifest_.records = RecordCounts().to_json();
    operation_.describe(provenance_.sources(), manifest_);
    if (resumes) return;
    for (const Source& source : provenance_.sources()) writer_->add_source(source);
  }

  void copy_tokenizer() {
    if (!manifest_.tokenizer) return;
    const Member& first = plan_.inputs[0];
    const Checksums listed = first.manifest.all_files();
    for (const auto& [name, checksum] : manifest_.tokenizer->files) {
      std::string bytes;
      first.read_file(fs::path(kTokenizerFolder) / name, listed,
                      [&](std::string_view block) { bytes += block; });
      writer_->add_tokenizer_files({{name, bytes}});
    }
  }

  void copy_rows(std::span<const RewriteInput> open) {
    std::uint64_t row_bytes = 1;
    for (const RewriteInput& input : open) row_bytes = std::max(row_bytes, input.bytes_per_row());
    const std::uint64_t chunk_rows =
        std::clamp<std::uint64_t>(kChunkBytes / row_bytes, 1, options_.max_chunk_rows);
    claimed_ = progress_.rows;
    progress_.total_rows = total_rows_;
    // Inputs that are not open yet may be bare pairs of an unknown size, so the first one sets the scale.
    if (row_bytes_ == 0) row_bytes_ = row_bytes;
    const auto threads = std::min<std::uint64_t>(
        {options_.threads != 0 ? options_.threads : std::min(default_threads(), kMaxDefaultThreads),
         std::max<std::uint64_t>(1, options_.memory.value_or(UINT64_MAX) / kBytesPerThread),
         (open.back().end_row() - claimed_) / chunk_rows + 1});
    run_in_order(
        static_cast<unsigned>(threads), [&] { return std::make_unique<Worker>(*this, open, chunk_rows); },
        poll_);
  }

  void write(const RowCopier& chunk, std::uint64_t end) {
    writer_->append(chunk.batch, chunk.origins.span());
    writer_->add_dropped(chunk.dropped);
    counts_.add(chunk.counts);
    progress_.rows = end;
    progress_.tokens = counts_.records.tokens;
    if (!timer_.is_due()) return;
    save_checkpoint(staging_, Json::object({{"key", key_},
                                            {"input", next_input_},
                                            {"position", end},
                                            {"records", counts_.records.to_json()},
                                            {"rows", counts_.rows.to_json()},
                                            {"files", writer_->save()}}));
    staging_.keep(true);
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
    if (writer_->rows() != total_rows_ || !plan_.inherits_record_counts) {
      RecordCounts record_counts = RecordCounts::from_json(manifest_.records);
      record_counts.kept = record_counts.tokens = 0;
      record_counts.add(counts_.records);
      manifest_.records = record_counts.to_json();
    }
    manifest_.history.push_back(Json::object({{"operation", plan_.name},
                                              {"options", plan_.options},
                                              {"inputs", plan_.inputs.size()},
                                              {"rows_in", total_rows_},
                                              {"rows_out", writer_->rows()},
                                              {"dropped", counts_.rows.to_json()["dropped"]},
                                              {"key", key_}}));
  }

  Operation& operation_;
  const OperationPlan& plan_;
  const RewriteOptions& options_;
  const std::string& key_;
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

  /// The first input that is not all written, and the first position that no worker has claimed.
  std::size_t next_input_ = 0;
  std::uint64_t claimed_ = 0;
  RowCounts counts_;
  RewriteProgress progress_;
  CheckpointTimer timer_{options_.checkpoint_interval};
  std::uint64_t row_bytes_ = 0;
  const std::function<void()> poll_ = [this] {
    progress_.bytes = progress_.rows * row_bytes_;
    progress_.total_bytes = progress_.total_rows * row_bytes_;
    progress_.resumed_bytes = progress_.resumed_rows * row_bytes_;
    options_.progress(progress_);
  };
};

}  // namespace

Rewrite::Rewrite(Operation& operation, RewriteOptions options)
    : operation_(&operation), options_(std::move(options)) {
  const Member& first = plan().inputs.at(0);
  std::vector<Column> columns = first.manifest.columns;
  Manifest added;
  for (const auto& [column, role] : plan().new_columns) {
    require(is_column_name(column.name), quote(column.name) + " cannot be a column's name");
    require(std::ranges::count(columns, column.name, &Column::name) == 0,
            printable(shown_location(first.location)) + " has a column " + quote(column.name) + " already");
    columns.push_back(column);
    added.columns.push_back(column);
    added.roles.push_back(role);
  }
  const std::function<void()> poll = [this] { options_.poll(); };
  Json identity =
      Json::array({kRewriteRevision, plan().name, plan().options, added.dump(), plan().inputs.size()});
  for (const Member& member : plan().inputs) identity.push_back(fingerprint_of(member, poll));
  for (const auto& side : plan().side_inputs) identity.push_back(side->fingerprint(poll));
  key_ = hash128(identity.dump());
}

bool Rewrite::has_made(const std::string& location, std::size_t later_steps) const try {
  const std::optional<Manifest> found = manifest_at(location);
  if (!found || found->history.size() <= later_steps ||
      found->history[found->history.size() - 1 - later_steps]["key"] != Json(key_))
    return false;
  // A merge in place has the history of its parts, and adds no step of its own.
  if (found->parts.size() != 1 || found->parts[0].folder != ".") return false;
  if (is_url(location)) return !first_missing(*found, sizes_below(location));
  return is_fit_for_reuse(Dataset::open(location), [this] { options_.poll(); });
} catch (const DatasetError&) {
  return false;
}

void Rewrite::fill(Staging& staging) const {
  staging.keep(!fs::is_empty(staging.folder()));
  if (!has_made(staging.folder())) RewriteRun(*operation_, *this, staging).run();
  // From here on the manifest does the checkpoint's job.
  staging.keep(true);
  remove_checkpoint(staging);
}

}  // namespace tokenmill
