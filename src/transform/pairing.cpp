#include "transform/pairing.h"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <memory>
#include <optional>
#include <stdexcept>

#include "base/printable.h"
#include "base/require.h"
#include "base/text.h"
#include "store/cache_folder.h"
#include "store/dataset_reader.h"
#include "store/metadata.h"
#include "store/one_vocabulary.h"
#include "store/record_counts.h"
#include "tokenmill/error.h"
#include "transform/publish_operation.h"

namespace tokenmill {
namespace {

namespace fs = std::filesystem;

const std::shared_ptr<const RowSource>& counterpart(const NamedRows& clean,
                                                    std::span<const NamedRows> others) {
  const auto other = std::ranges::find(others, clean.split, &NamedRows::split);
  if (other != others.end()) return other->rows;
  std::vector<std::string> names;
  for (const NamedRows& split : others) names.push_back(split.split);
  if (clean.split.empty() || names == std::vector<std::string>{""})
    throw DatasetError("one side has splits, but the other is a single dataset", "Name one of the splits.");
  throw DatasetError("the other side has no split " + quote(clean.split) + "; it has " +
                     (names.empty() ? "none" : quote_list(names)));
}

std::optional<std::size_t> find_mask(const RowSource& rows) {
  const auto mask = std::ranges::find(rows.columns(), kAttentionMask, &Column::name);
  if (mask == rows.columns().end()) return std::nullopt;
  if (mask->layout == ColumnLayout::ragged) return mask - rows.columns().begin();
  throw DatasetError("the attention_mask of " + printable(rows.name()) +
                     " is not a list of numbers in each row");
}

bool has_dropped_records(const Dataset& dataset) {
  const Json& records = manifest_of(dataset).records;
  return records["read"] != records["kept"];
}

/// A record that only one side has dropped would give each later row the partner of another.
void check_same_line(const Dataset& clean, const Dataset& other, std::uint64_t row) {
  const std::optional<Origin> own = clean.origin(row);
  const std::optional<Origin> partner = other.origin(row);
  if (!own || !partner || own->line == partner->line) return;
  throw DataError(own->file, own->line,
                  fmt::format("records were dropped, so this one would be paired with {}:{}",
                              printable(partner->file), partner->line),
                  "Mend the records in dropped.jsonl, or leave the same ones out of both sides with select.");
}

/// Making one checks all that can be checked without reading rows.
class Pairing final : public Operation {
 public:
  Pairing(const std::shared_ptr<const RowSource>& clean, const std::shared_ptr<const RowSource>& other,
          const std::string& prefix)
      : plan_{"pair", Json::object({{"prefix", prefix}}), {Member::of(clean)}, {other}},
        other_(*other),
        mask_(find_mask(*other)) {
    if (other->size() < clean->size()) {
      throw DatasetError(
          fmt::format("{} has {}, too few for the {} of {}", printable(other->name()),
                      count_of(other->size(), "row"), with_commas(clean->size()), printable(clean->name())),
          "Rows are paired by position. Build both sides from the same records.");
    }
    if (clean->dataset() != nullptr && other->dataset() != nullptr) {
      check_one_vocabulary({*clean->dataset(), *other->dataset()});
      may_be_shifted_ = has_dropped_records(*clean->dataset()) || has_dropped_records(*other->dataset());
    }

    const Column& ids = other->columns()[0];
    const Column new_ids{prefix + std::string(kInputIds), ColumnLayout::ragged, ids.dtype};
    Column new_mask{
        prefix + std::string(kAttentionMask), ColumnLayout::ragged, Dtype::uint8, {}, new_ids.name};
    if (mask_) new_mask.dtype = other->columns()[*mask_].dtype;
    if (mask_ && other->columns()[*mask_].index != ids.name) new_mask.index.clear();
    // This prefix makes preference data, whose sides the Loader keeps together.
    plan_.new_columns = {{new_ids, prefix == "rejected_" ? ColumnRole::rejected_ids : ColumnRole::ids},
                         {new_mask, ColumnRole::attention_mask}};
    for (const auto& [column, role] : plan_.new_columns) {
      require(std::ranges::count(clean->columns(), column.name, &Column::name) == 0,
              printable(clean->name()) + " has a column " + quote(column.name) +
                  " already; choose another prefix");
    }
  }

  const OperationPlan& plan() const override { return plan_; }
  std::uint64_t surplus() const { return other_.size() - plan_.inputs[0].rows; }

  void choose(std::uint64_t first, std::uint64_t end, RowSink& sink) const override {
    std::string ones;
    for (std::uint64_t row = first; row < end; ++row) {
      if (may_be_shifted_) check_same_line(*sink.input().dataset(), *other_.dataset(), row);
      const Cell ids = other_.cell(row, 0);
      if (!mask_) ones.resize(ids.size, 1);
      const std::string_view values[] = {ids.bytes(), mask_ ? other_.cell(row, *mask_).bytes() : ones};
      sink.keep(row, values);
    }
    if (other_.dataset() != nullptr) DatasetReader(*other_.dataset()).release_parts(first, end);
  }

  void describe(std::span<const Source> /*sources*/, Manifest& manifest) const override {
    RecordCounts record_counts = RecordCounts::from_json(manifest.records);
    if (manifest.records.is_null()) record_counts.kept = plan_.inputs[0].rows;
    record_counts.count("surplus_rows", surplus());
    manifest.records = record_counts.to_json();
    manifest.build.set("paired",
                       Json::object({{"prefix", plan_.options["prefix"]}, {"other_rows", other_.size()}}));
  }

 private:
  OperationPlan plan_;
  const RowSource& other_;
  std::optional<std::size_t> mask_;
  bool may_be_shifted_ = false;
};

}  // namespace

std::vector<PairResult> pair_splits(std::span<const NamedRows> clean, std::span<const NamedRows> other,
                                    const PairOptions& options) {
  check_local(options.output);
  std::deque<Pairing> pairings;
  std::vector<Rewrite> rewrites;
  std::vector<fs::path> outputs;
  for (const NamedRows& side : clean) {
    const std::string& split = side.split;
    require(!split.starts_with('.') && split.find_first_of("/\0", 0, 2) == split.npos,
            quote(split) + " cannot be a split's name");
    const Rewrite& rewrite = rewrites.emplace_back(
        pairings.emplace_back(side.rows, counterpart(side, other), options.prefix), options.writing);
    outputs.push_back(options.output.empty() ? cache_folder() / ("pair-" + rewrite.key())
                      : split.empty()        ? options.output
                                             : options.output / split);
    check_operation_output(rewrite.plan(), outputs.back());
  }
  if (!clean.empty() && !clean[0].split.empty() && fs::exists(options.output / "input_ids.bin") &&
      !options.output.empty()) {
    throw DatasetError(printable(options.output.string()) + " is a single dataset, and cannot hold splits",
                       "Choose another output.");
  }
  std::vector<PairResult> results;
  for (std::size_t i = 0; i < clean.size(); ++i) {
    const bool reused = publish_operation(rewrites[i], outputs[i]).reused;
    results.push_back({clean[i].split, Dataset::open(outputs[i]), pairings[i].surplus(), reused});
  }
  return results;
}

}  // namespace tokenmill
