#pragma once
// What dedup, decontaminate and filter share: splits, shards, the dry run, and examples for the report.

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "curation/corpus.h"
#include "curation/stages.h"
#include "pipeline/publish.h"
#include "store/rewrite/rewrite.h"

namespace tokenmill::curation {

/// An operation that reads the text of its rows. A subclass implements choose(), and may add new columns and
/// side inputs to `plan_` in its constructor.
class Curation : public Operation {
 public:
  Curation(std::string name, Json options, std::shared_ptr<const Corpus> corpus);

  const OperationPlan& plan() const final { return plan_; }
  const Corpus& corpus() const noexcept { return *corpus_; }

  void prepare(const Preparation& preparation) final;
  /// Gives each example its text, or outside a dry run the name of that in the cache.
  void complete(Json& step) const override;

 protected:
  /// The work that needs all rows. `shards` is the count of processes that may share it.
  virtual std::vector<Stage> stages(std::uint32_t /*shards*/) { return {}; }
  /// Called after the stages. choose() will be asked about rows in [first, end) only. `work` stays valid for
  /// reading files.
  virtual void load(const Work& /*work*/, std::uint64_t /*first*/, std::uint64_t /*end*/) {}
  /// Adds `text` to an example, which has the `row` and what was passed to the sink as details.
  virtual void illustrate(Json& example) const;
  /// What --memory allows, if it is set.
  std::optional<std::uint64_t> memory_limit() const { return writing_.memory; }

  OperationPlan plan_;

 private:
  friend class CurationRun;

  void take_text_out(Json& example) const;

  std::shared_ptr<const Corpus> corpus_;
  RewriteOptions writing_;
  /// Empty unless shards share it.
  std::string shared_folder_;
  std::optional<Work> work_;
  bool is_dry_ = false;
};

/// A few hundred bytes of the row's text, which start shortly before the byte `around`.
std::string excerpt_of(const Corpus& corpus, std::uint64_t row, std::size_t around = 0);

/// Makes the operation for one split. `all` has that split's corpus too.
using MakeCuration =
    std::function<std::unique_ptr<Curation>(const std::shared_ptr<const Corpus>& corpus, const Corpora& all)>;

Published publish_curation(std::span<const DatasetName> inputs, const std::string& output,
                           const MakeCuration& make, std::optional<Shard> shard, RewriteOptions writing);

/// The size of the inputs' ids. Throws if shards in that folder could not be made of them.
std::uint64_t bytes_to_share(std::span<const DatasetName> inputs, const std::string& folder);

inline constexpr std::uint64_t kDefaultSampleRows = 10'000;

/// Decides about so many rows of each split, spread evenly, and keeps nothing. Returns what would be the
/// history's entry, with `rows_total` added; for splits, an object with one for each under "splits".
Json try_curation(std::span<const DatasetName> inputs, const MakeCuration& make, std::uint64_t sample_rows,
                  const RewriteOptions& writing);

}  // namespace tokenmill::curation
