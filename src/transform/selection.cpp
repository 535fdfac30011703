#include "transform/selection.h"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <iterator>
#include <numeric>
#include <stdexcept>
#include <utility>

#include "base/hash.h"
#include "base/permutation.h"
#include "base/printable.h"
#include "base/require.h"
#include "base/text.h"
#include "io/read_scope.h"
#include "store/dataset_reader.h"
#include "store/view.h"
#include "tokenmill/error.h"
#include "transform/condition.h"
#include "transform/publish_operation.h"
#include "transform/row_file.h"

namespace tokenmill {
namespace {

constexpr std::uint64_t kRowsPerPoll = 1 << 16;

std::uint64_t count_rows(std::span<const Member> members) {
  return std::accumulate(members.begin(), members.end(), std::uint64_t{0},
                         [](std::uint64_t rows, const Member& member) { return rows + member.rows; });
}

/// Those that are set.
Json describe_selection(const SelectOptions& options) {
  Json json = Json::object();
  if (options.first_row != 0) json.set("first_row", options.first_row);
  if (options.end_row != UINT64_MAX) json.set("end_row", options.end_row);
  if (!options.excluded_rows.empty())
    json.set("excluded_rows", hash128(bytes_of<std::uint64_t>(options.excluded_rows)));
  if (options.min_length != 0) json.set("min_length", options.min_length);
  if (options.max_length != UINT64_MAX) json.set("max_length", options.max_length);
  if (!options.conditions.empty())
    json.set("where", Json::Array(options.conditions.begin(), options.conditions.end()));
  if (options.shuffle) json.set("shuffle_seed", options.seed.value_or(0));
  if (options.max_tokens) json.set("max_tokens", *options.max_tokens);
  return json;
}

class Selection final : public Operation {
 public:
  Selection(std::vector<Member> members, const SelectOptions& options)
      : plan_{.name = "select", .options = describe_selection(options), .inputs = std::move(members)},
        options_(options),
        key_limit_(count_rows(plan_.inputs)) {
    const Manifest& manifest = plan_.inputs[0].manifest;
    for (const std::string& text : options.conditions) conditions_.emplace_back(text, manifest.columns);
    for (std::size_t i = 0; i < manifest.columns.size(); ++i) {
      if (i == 0 || manifest.roles[i] == ColumnRole::rejected_ids) measured_.push_back(i);
    }
    if (options.shuffle)
      permutation_.emplace(std::max<std::uint64_t>(1, key_limit_), key_of({options.seed.value_or(0)}));
    read_views_in_order();
    if (permutation_ || !view_rows_.empty()) plan_.order = RowOrder::sorted;
  }

  const OperationPlan& plan() const override { return plan_; }

  void prepare(const Preparation& preparation) override {
    for (const Member& member : plan_.inputs) {
      // Only a Megatron pair, or a merge of pairs, can have documents of several rows.
      if (member.manifest.tokenizer) continue;
      const Dataset whole = whole_of(*member.open()->dataset());
      if (DatasetReader(whole).documents() >= whole.size()) continue;
      throw DatasetError(
          printable(shown_location(member.location)) +
              " has documents of several rows, as after a split into sentences",
          "Choosing or shuffling rows would tear them apart. Preprocess it without that split.");
    }
    if (options_.max_tokens) find_key_limit(*options_.max_tokens, preparation.poll);
  }

  void choose(std::uint64_t first, std::uint64_t end, RowSink& sink) const override {
    for (std::uint64_t row = first; row < end; ++row) {
      const Verdict verdict = judge(sink.input(), row - sink.first_row(), row);
      if (!verdict.reason.empty()) {
        sink.drop(row, verdict.reason, verdict.cause);
      } else if (options_.max_tokens && sort_key(row) >= key_limit_) {
        sink.drop(row, "over_budget", "");
      } else {
        sink.keep(row);
      }
    }
  }

  std::uint64_t sort_key(std::uint64_t row) const override {
    return permutation_ ? (*permutation_)(given_row(row)) : given_row(row);
  }
  std::uint64_t sort_key_limit() const override { return key_limit_; }

 private:
  struct Verdict {
    /// Empty for a row that is wanted.
    std::string_view reason{};
    std::string cause{};
  };

  /// A shuffled view is read in the order of its files, and the writer puts its rows back into their own.
  void read_views_in_order() {
    const auto is_shuffled = [](const Member& member) {
      return member.view() != nullptr && !std::ranges::is_sorted(rows_in_whole(*member.view())->listed);
    };
    if (std::ranges::none_of(plan_.inputs, is_shuffled)) return;
    view_rows_.resize(key_limit_);
    std::iota(view_rows_.begin(), view_rows_.end(), 0);
    std::uint64_t first = 0;
    for (Member& member : plan_.inputs) {
      const std::span own = std::span(view_rows_).subspan(first, member.rows);
      if (is_shuffled(member)) {
        const std::vector<std::uint64_t>& listed = rows_in_whole(*member.view())->listed;
        std::ranges::stable_sort(own, {}, [&](std::uint64_t row) { return listed[row - first]; });
        RowList sorted;
        for (const std::uint64_t row : own) sorted.listed.push_back(listed[row - first]);
        member = Member::of(rows_of(view_of(whole_of(*member.view()), std::move(sorted))));
      }
      first += own.size();
    }
    plan_.options.set("order", hash128(bytes_of<std::uint64_t>(view_rows_)));
  }

  /// The row's number in the inputs as they were given.
  std::uint64_t given_row(std::uint64_t row) const { return view_rows_.empty() ? row : view_rows_[row]; }

  Verdict judge(const RowSource& input, std::uint64_t own_row, std::uint64_t row) const {
    const std::uint64_t given = given_row(row);
    if (given < options_.first_row || given >= options_.end_row) return {"not_selected"};
    if (std::ranges::binary_search(options_.excluded_rows, given)) return {"excluded"};
    for (const std::size_t column : measured_) {
      const std::uint64_t length = input.length(own_row, column);
      if (length >= options_.min_length && length <= options_.max_length) continue;
      return {length < options_.min_length ? "too_short" : "too_long", count_of(length, "token")};
    }
    for (const Condition& condition : conditions_) {
      try {
        if (!condition.holds_for(input.cell(own_row, condition.column())))
          return {"not_matching", condition.text()};
      } catch (const std::domain_error& error) {
        const Origin origin = input.dataset()->origin(own_row).value_or(Origin{input.name(), own_row + 1});
        throw DataError(origin.file, origin.line,
                        "‹--where› " + quote(condition.text(), 200) + ": " + error.what(),
                        "Put a condition before it that leaves such rows out.");
      }
    }
    return {};
  }

  /// Visits the sort key and the length of each wanted row.
  void for_each_wanted(const std::function<void()>& poll,
                       FunctionRef<void(std::uint64_t, std::uint64_t)> visit) const {
    std::uint64_t row = 0;
    for (const Member& member : plan_.inputs) {
      const std::shared_ptr<const RowSource> input = member.open();
      for (std::uint64_t own_row = 0; own_row < member.rows; ++own_row, ++row) {
        const ReadScope scope;
        if (judge(*input, own_row, row).reason.empty()) visit(sort_key(row), input->length(own_row, 0));
        if (own_row % kRowsPerPoll != 0) continue;
        DatasetReader(*input->dataset()).release();
        poll();
      }
    }
  }

  /// Finds the first row, in the output's order, that the budget has no room for. Each pass sums the tokens
  /// in ranges of keys, and the next one looks into the range where the budget ends.
  void find_key_limit(std::uint64_t budget, const std::function<void()>& poll) {
    constexpr std::uint64_t kRanges = 1 << 19;
    std::uint64_t first = 0;
    for (std::uint64_t keys = count_rows(plan_.inputs); keys != 0;) {
      const std::uint64_t width = (keys - 1) / kRanges + 1;
      std::vector<std::uint64_t> tokens((keys - 1) / width + 1);
      for_each_wanted(poll, [&](std::uint64_t key, std::uint64_t length) {
        if (key - first < keys) tokens[(key - first) / width] += length;
      });
      auto range = tokens.begin();
      for (; range != tokens.end() && *range <= budget; ++range, first += width) budget -= *range;
      if (range == tokens.end()) return;
      keys = width == 1 ? 0 : width;
    }
    key_limit_ = first;
  }

  OperationPlan plan_;
  const SelectOptions& options_;
  /// No kept row has this key or a higher one.
  std::uint64_t key_limit_;
  std::vector<Condition> conditions_;
  /// The columns whose length counts: both sides of preference data.
  std::vector<std::size_t> measured_;
  std::optional<Permutation> permutation_;
  /// For given_row(). Empty unless a view has been put in order.
  std::vector<std::uint64_t> view_rows_;
};

void settle_rows(SelectOptions& options, const std::vector<SplitMembers>& splits) {
  const bool names_rows = options.first_row != 0 || options.end_row != UINT64_MAX ||
                          !options.excluded_rows.empty() || !options.excluded_rows_file.empty();
  require(
      !names_rows || splits.size() == 1,
      "each split numbers its own rows, so ‹--rows› and ‹--exclude-rows› need one of them, as in DIR/train");
  const std::uint64_t rows = count_rows(splits[0].members);
  std::vector<std::uint64_t>& excluded = options.excluded_rows;
  if (!options.excluded_rows_file.empty()) excluded = read_row_numbers(options.excluded_rows_file, rows);
  std::ranges::sort(excluded);
  excluded.erase(std::ranges::unique(excluded).begin(), excluded.end());
  const std::uint64_t highest = std::max(options.first_row, excluded.empty() ? 0 : excluded.back());
  require(highest < rows || (highest == 0 && excluded.empty()),
          fmt::format("there is no row {} among {}", highest, count_of(rows, "row")));
}

bool has_row_with_keys(const Member& member, const std::string& text, const RewriteOptions& writing) {
  const Condition condition(text, member.manifest.columns);
  if (!condition.has_keys()) return true;
  const std::shared_ptr<const RowSource> input = member.open();
  for (std::uint64_t row = 0; row < member.rows; ++row) {
    const ReadScope scope;
    if (condition.finds_keys_in(input->cell(row, condition.column()))) return true;
    if (row % kRowsPerPoll != 0) continue;
    DatasetReader(*input->dataset()).release();
    if (writing.progress) writing.progress({});
  }
  return false;
}

/// A missing value is unequal to all others, so a mistyped key would let every row through.
void check_keys(const std::string& text, const std::vector<SplitMembers>& splits,
                const RewriteOptions& writing) {
  for (const SplitMembers& split : splits) {
    for (const Member& member : split.members) {
      if (has_row_with_keys(member, text, writing)) return;
    }
  }
  throw std::invalid_argument("‹--where› " + quote(text, 200) + ": no row has that key");
}

/// Whether the inputs are all of one side. Both sides together are the whole again.
bool are_side_of_draw(std::span<const Member> members, std::uint32_t seed) {
  std::vector<Json> steps;
  for (const Member& member : members) {
    if (!is_side_of_draw(member.manifest.history, seed)) return false;
    std::ranges::copy_if(member.manifest.history, std::back_inserter(steps),
                         [](const Json& step) { return step["operation"] == Json("split"); });
  }
  return members.size() == 1 || is_side_of_draw(steps, seed);
}

std::optional<ValidationShare> validation_of(const SelectOptions& options, std::span<const Member> members) {
  if (options.validation_share > 0) {
    ValidationShare share{options.validation_share, options.seed.value_or(BuildOptions().validation_seed)};
    while (are_side_of_draw(members, share.seed)) ++share.seed;
    return share;
  }
  refuse_pending_validation(members[0]);
  return std::nullopt;
}

}  // namespace

Published publish_selection(std::span<const DatasetName> inputs, const std::string& output,
                            SelectOptions options, const RewriteOptions& writing) {
  require(options.min_length <= options.max_length, "‹--min-length› is above ‹--max-length›");
  require(options.validation_share >= 0 && options.validation_share < 1,
          "the validation share must be from 0 to below 1");
  require(!options.seed || options.shuffle || options.validation_share > 0,
          "‹--seed› needs ‹--shuffle› or ‹--validation-share›");
  check_output(output);
  std::vector<SplitMembers> found = read_splits(inputs);
  settle_rows(options, found);
  for (const std::string& text : options.conditions) check_keys(text, found, writing);
  const std::optional<ValidationShare> validation = validation_of(options, found[0].members);
  std::deque<Selection> selections;
  std::vector<Rewrite> rewrites;
  std::vector<std::string> splits;
  for (auto& [split, members] : found) {
    splits.push_back(split);
    rewrites.emplace_back(selections.emplace_back(std::move(members), options), writing);
  }
  return publish_splits(splits, rewrites, output, validation);
}

}  // namespace tokenmill
