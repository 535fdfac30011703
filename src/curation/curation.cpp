#include "curation/curation.h"

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "base/file.h"
#include "base/printable.h"
#include "base/require.h"
#include "base/threads.h"
#include "base/utf8.h"
#include "pipeline/shard_date.h"
#include "store/merge/shard_steps.h"
#include "store/view.h"
#include "tokenmill/error.h"
#include "transform/publish_operation.h"

namespace tokenmill::curation {
namespace {

namespace fs = std::filesystem;

/// Enough for each thread to work.
std::uint64_t default_work_bytes(unsigned threads) {
  return std::max(threads, 8U) * (std::uint64_t{32} << 20);
}
constexpr std::size_t kExcerptBytes = 400;

std::string shared_folder_of(const std::string& output, const Rewrite& rewrite, Shard shard) {
  return location_in(folder_of_shards(output), work_folder_name(rewrite.whole_key(), shard.count));
}

void check_can_be_shared(const Corpora& corpora, const std::string& folder) {
  require(corpora[0]->split().empty(), "shards take one split at a time, as in DIR/train");
  // Otherwise each shard would put its rows among those that the others read.
  for (const Member& input : corpora[0]->members()) {
    if (local_place_of(input.location) / "" != local_place_of(folder) / "") continue;
    throw DatasetError("the shards would lie in their input " + printable(shown_location(input.location)),
                       "Choose another output.");
  }
}

class TemporaryFolder {
 public:
  TemporaryFolder() : path_(fs::temp_directory_path() / "tokenmill-XXXXXX") {
    if (mkdtemp(path_.data()) == nullptr) throw_file_error("cannot create", path_);
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
  }

  fs::path path() const { return path_; }

 private:
  std::string path_;
};

/// The row of the whole that is the `i`-th of a sample.
std::uint64_t sampled_row(std::uint64_t i, std::uint64_t sample_rows, std::uint64_t rows) {
  return rows / sample_rows * i + rows % sample_rows * i / sample_rows;
}

std::shared_ptr<const Corpus> sample_of(const Corpus& corpus, std::uint64_t sample_rows) {
  if (corpus.rows() <= sample_rows) return std::make_shared<Corpus>(corpus.split(), corpus.members());
  std::vector<Member> members;
  std::uint64_t first = 0;
  std::uint64_t taken = 0;
  for (const Member& member : corpus.members()) {
    RowList rows;
    for (; taken < sample_rows; ++taken) {
      const std::uint64_t row = sampled_row(taken, sample_rows, corpus.rows()) - first;
      if (row >= member.rows) break;
      rows.listed.push_back(row);
    }
    first += member.rows;
    if (rows.listed.empty()) continue;
    const Dataset whole = *member.open()->dataset();
    members.push_back(Member::of(rows_of(view_of(whole, std::move(rows)))));
  }
  return std::make_shared<Corpus>(corpus.split(), std::move(members));
}

}  // namespace

/// Sets an operation up for one way of running it.
class CurationRun {
 public:
  CurationRun(const MakeCuration& make, const std::shared_ptr<const Corpus>& corpus, const Corpora& all,
              RewriteOptions writing)
      : curation_(make(corpus, all)) {
    // Reading text is bound by the processor, unlike copying.
    if (writing.threads == 0) writing.threads = default_threads();
    curation_->writing_ = std::move(writing);
  }

  Rewrite rewrite() const { return {*curation_, curation_->writing_}; }

  Published publish_shard(const std::string& output, Shard shard) const {
    const Corpus& corpus = curation_->corpus();
    curation_->plan_.shard = {shard.index, shard.count, corpus.start_of(shard.index, shard.count),
                              corpus.start_of(shard.index + 1, shard.count)};
    curation_->plan_.inherits_record_counts = shard.index == 0;
    const Rewrite own = rewrite();
    curation_->shared_folder_ = shared_folder_of(output, own, shard);
    Published published = publish_operation(own, output);
    const WorkFolder files(curation_->shared_folder_);
    if (!files.list("done").empty()) {
      const Staging staging(local_place_of(output), {});
      leave_work_folder(files, shard, staging.scratch());
    }
    return published;
  }

  Json try_out() const {
    curation_->plan_.inherits_record_counts = false;
    const TemporaryFolder folder;
    Staging staging(folder.path() / "sample", {});
    rewrite().fill(staging);
    Json step = manifest_at(staging.folder()).value().history.back();
    step.erase("key");
    return step;
  }

 private:
  std::unique_ptr<Curation> curation_;
};

Curation::Curation(std::string name, Json options, std::shared_ptr<const Corpus> corpus)
    : plan_{.name = std::move(name),
            .options = std::move(options),
            .inputs = corpus->members(),
            .keeps_examples = true},
      corpus_(std::move(corpus)) {
  refuse_pending_validation(plan_.inputs[0]);
}

void Curation::prepare(const Preparation& preparation) {
  const OperationShard own = plan_.shard.value_or(OperationShard{.end_row = corpus_->rows()});
  const fs::path scratch = preparation.scratch / "task";
  fs::remove_all(scratch);
  fs::create_directory(scratch);
  const Work& work = work_.emplace(
      Work{WorkFolder(shared_folder_.empty() ? (preparation.scratch / "work").string() : shared_folder_),
           scratch, writing_.threads, writing_.memory.value_or(default_work_bytes(writing_.threads)),
           preparation.poll, [poll = preparation.poll](double /*share*/) { poll(); }});
  run_stages(stages(own.count), {own.index, own.count}, work, preparation);
  load(work, own.first_row, own.end_row);
}

void Curation::complete(Json& step) const {
  Json illustrated;
  for (const auto& [reason, listed] : members_of(step["examples"])) {
    Json::Array examples = listed.as_array();
    for (Json& example : examples) illustrate(example);
    illustrated.set(reason, std::move(examples));
  }
  if (!illustrated.is_null()) step.set("examples", std::move(illustrated));
}

void Curation::illustrate(Json& example) const {
  example.set("text", excerpt_of(*corpus_, example["row"].as_count()));
}

std::string excerpt_of(const Corpus& corpus, std::uint64_t row, std::size_t around) {
  if (!corpus.manifest().tokenizer) return "";
  RowText read;
  corpus.read(row, read);
  const std::string_view text = read.text.view();
  const auto character_at = [&](std::size_t at) {
    return at >= text.size() ? text.size() : utf8::previous(text, at + 1);
  };
  // A chat's system message says little about it.
  const std::size_t begin =
      character_at(around == 0 ? read.preamble : around - std::min(around, kExcerptBytes / 4));
  const std::size_t end = character_at(begin + kExcerptBytes);
  return std::string(begin == 0 ? "" : "…")
      .append(text, begin, end - begin)
      .append(end == text.size() ? "" : "…");
}

Published publish_curation(std::span<const DatasetName> inputs, const std::string& output,
                           const MakeCuration& make, std::optional<Shard> shard, RewriteOptions writing) {
  check_output(output);
  if (shard) check_not_another_shard(output, *shard, "remove it");
  const Corpora corpora = read_corpora(inputs);
  if (shard) {
    check_can_be_shared(corpora, folder_of_shards(output));
    return CurationRun(make, corpora[0], corpora, std::move(writing)).publish_shard(output, *shard);
  }
  std::vector<CurationRun> runs;
  std::vector<Rewrite> rewrites;
  std::vector<std::string> splits;
  for (const auto& corpus : corpora) {
    rewrites.push_back(runs.emplace_back(make, corpus, corpora, writing).rewrite());
    splits.push_back(corpus->split());
  }
  return publish_splits(splits, rewrites, output);
}

std::uint64_t bytes_to_share(std::span<const DatasetName> inputs, const std::string& folder) {
  const Corpora corpora = read_corpora(inputs);
  check_can_be_shared(corpora, folder);
  return corpora[0]->tokens() * size_of(corpora[0]->manifest().columns[0].dtype);
}

Json try_curation(std::span<const DatasetName> inputs, const MakeCuration& make, std::uint64_t sample_rows,
                  const RewriteOptions& writing) {
  require(sample_rows != 0 && sample_rows <= UINT32_MAX, "‹--sample› must be from 1 to 4,294,967,295 rows");
  const Corpora corpora = read_corpora(inputs);
  Corpora samples;
  for (const auto& corpus : corpora) samples.push_back(sample_of(*corpus, sample_rows));
  Json splits;
  for (std::size_t i = 0; i < samples.size(); ++i) {
    Json step = CurationRun(make, samples[i], samples, writing).try_out();
    step.set("rows_total", corpora[i]->rows());
    if (samples[i]->split().empty()) return step;
    splits.set(samples[i]->split(), std::move(step));
  }
  return Json::object({{"splits", std::move(splits)}});
}

}  // namespace tokenmill::curation
