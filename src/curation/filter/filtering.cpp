#include "curation/filter/filtering.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "base/file.h"
#include "base/printable.h"
#include "base/require.h"
#include "curation/filter/classifier.h"
#include "curation/filter/verdict.h"
#include "curation/row_editor.h"
#include "tokenmill/error.h"

namespace tokenmill::filter {
namespace {

/// Raise it with any change to a rule or to the words.
constexpr int kFilterRevision = 1;
constexpr std::uint64_t kMaxCacheBytes = std::uint64_t{16} << 20;

/// What the filters of all splits share.
struct Criteria {
  Settings settings;
  std::shared_ptr<const Classifier> classifier;
  Scoring scoring;
  std::string prefix;

  Json to_json() const {
    Json json = settings.to_json();
    if (classifier) json.set("classifier", classifier->to_json());
    if (scoring != Scoring::none) json.set(scoring == Scoring::of_all ? "score_only" : "keep_scores", true);
    if (!prefix.empty()) json.set("score_prefix", prefix);
    json.set("revision", kFilterRevision);
    return json;
  }
};

/// Decides about the rows of one chunk.
class RowFilter {
 public:
  RowFilter(const Criteria& criteria, const curation::Corpus& corpus, std::size_t cache_bytes, RowSink& sink)
      : criteria_(criteria), corpus_(corpus), sink_(sink), verdict_(criteria.settings, criteria.scoring) {
    if (criteria.classifier) predictor_ = criteria.classifier->borrow(cache_bytes);
  }

  void decide(std::uint64_t row) {
    corpus_.read(row, read_);
    // A system message is mostly the same in every chat, and says nothing about this one.
    const std::string_view text = read_.text.view().substr(read_.preamble);
    if (text.size() >= kMaxDocumentBytes) {
      const Json place = corpus_.describe(row);
      throw DataError(place["file"].as_string(), place["line"].as_count(),
                      "the row has 2 GiB of text or more",
                      "Leave such rows out first, with select ‹--max-length›.");
    }
    const bool drops = criteria_.scoring != Scoring::of_all;
    if (predictor_) classified_ = criteria_.classifier->classify(text, *predictor_);
    if (drops && !classified_.reason.empty()) {
      sink_.drop(row, classified_.reason, classified_.cause, Json::object({{"label", classified_.label}}));
      return;
    }
    const std::string_view left = verdict_.judge(text);
    const bool is_dropped = drops && !verdict_.reason().empty();
    if (verdict_.script() != Script::latin) {
      sink_.count("rows_in_other_scripts", 1);
      if (is_dropped) sink_.count("dropped_rows_in_other_scripts", 1);
    }
    if (is_dropped) {
      sink_.drop(row, verdict_.reason(), verdict_.cause());
    } else if (drops && left != text) {
      edit(row, text, left);
    } else {
      sink_.keep(row, new_values());
    }
  }

 private:
  void edit(std::uint64_t row, std::string_view text, std::string_view left) {
    const std::string cause =
        std::to_string(text.size() - left.size()) + " of " + std::to_string(text.size()) + " bytes removed";
    if (!editor_) editor_.emplace(corpus_);
    sink_.edit(row, editor_->encode(left), new_values(), "c4_lines", cause);
  }

  /// In the order of Filtering's columns.
  std::span<const std::string_view> new_values() {
    values_.clear();
    if (criteria_.scoring == Scoring::none) return values_;
    const auto add = [this](const float& score) { values_.push_back(bytes_of(std::span(&score, 1))); };
    if (predictor_) {
      values_.push_back(classified_.label);
      add(classified_.score);
    }
    for (std::size_t i = 0; i < kScoreCount; ++i) {
      if (criteria_.settings.has(kRules[i].set)) add(verdict_.scores()[i]);
    }
    if (criteria_.scoring == Scoring::of_all) {
      const std::string_view reason = classified_.reason.empty() ? verdict_.reason() : classified_.reason;
      values_.push_back(reason.empty() ? "kept" : reason);
      if (!reason.empty()) sink_.count("rows_that_would_be_dropped", 1);
    }
    return values_;
  }

  const Criteria& criteria_;
  const curation::Corpus& corpus_;
  RowSink& sink_;
  Verdict verdict_;
  std::shared_ptr<fasttext::Predictor> predictor_;
  std::optional<curation::RowEditor> editor_;
  curation::RowText read_;
  Classified classified_;
  std::vector<std::string_view> values_;
};

class Filtering final : public curation::Curation {
 public:
  Filtering(Criteria criteria, const std::shared_ptr<const curation::Corpus>& rows)
      : Curation("filter", criteria.to_json(), rows), criteria_(std::move(criteria)) {
    rows->require_exact_text("filter");
    if (criteria_.settings.has(RuleSet::c4) && criteria_.scoring != Scoring::of_all)
      curation::RowEditor::check(*rows, "the rule set c4, which ‹--rules› can leave out,");
    if (criteria_.scoring == Scoring::none) return;
    if (criteria_.classifier) {
      add_column("classifier_label", ColumnLayout::text);
      add_column("classifier_score", ColumnLayout::fixed);
    }
    for (const Rule& rule : kRules) {
      if (criteria_.settings.has(rule.set)) add_column(rule.name, ColumnLayout::fixed);
    }
    if (criteria_.scoring == Scoring::of_all) add_column("verdict", ColumnLayout::text);
  }

  void choose(std::uint64_t first, std::uint64_t end, RowSink& sink) const override {
    RowFilter filter(criteria_, corpus(), cache_bytes_, sink);
    for (std::uint64_t row = first; row < end; ++row) filter.decide(row);
    corpus().release(first, end);
  }

 private:
  void load(const curation::Work& work, std::uint64_t /*first*/, std::uint64_t /*end*/) override {
    cache_bytes_ = std::min(kMaxCacheBytes, work.memory / 2 / work.threads);
  }

  void add_column(std::string_view score, ColumnLayout layout) {
    const std::string name = criteria_.prefix + std::string(score);
    require(std::ranges::count(corpus().manifest().columns, name, &Column::name) == 0,
            "the input has a column " + quote(name) + " already; name the new ones with ‹--score-prefix›");
    plan_.new_columns.push_back(
        {{name, layout, layout == ColumnLayout::fixed ? Dtype::float32 : Dtype::uint8}});
  }

  Criteria criteria_;
  std::size_t cache_bytes_ = 0;
};

void check_filter_options(const Options& options) {
  const bool has_bounds = options.min_score || options.max_score;
  const bool has_columns = options.keep_scores || options.score_only;
  require(options.classifier || (options.labels.empty() && !has_bounds),
          "‹--label›, ‹--min-score› and ‹--max-score› need ‹--classifier›");
  require(!options.classifier || !options.labels.empty() || has_bounds || has_columns,
          "‹--classifier› needs ‹--label› to choose rows, or ‹--keep-scores› to label them");
  const double min = options.min_score.value_or(0);
  const double max = options.max_score.value_or(1);
  require(min >= 0 && min <= max && max <= 1,
          "‹--min-score› and ‹--max-score› must be in order, from 0 to 1");
  require(options.score_prefix.empty() || has_columns,
          "‹--score-prefix› needs ‹--keep-scores› or ‹--score-only›");
}

}  // namespace

curation::MakeCuration make_filtering(Options options) {
  check_filter_options(options);
  const bool has_default_rules = options.rules.empty() && !options.classifier;
  if (has_default_rules) options.rules.assign(kRuleSetNames.begin(), kRuleSetNames.end());
  const Criteria criteria{
      Settings(options.rules, options.thresholds),
      options.classifier ? std::make_shared<Classifier>(*options.classifier, options) : nullptr,
      options.score_only    ? Scoring::of_all
      : options.keep_scores ? Scoring::of_kept
                            : Scoring::none,
      options.score_prefix};
  return [criteria, has_default_rules](const std::shared_ptr<const curation::Corpus>& corpus,
                                       const curation::Corpora& /*all*/) {
    if (has_default_rules && criteria.scoring != Scoring::of_all &&
        corpus->manifest().traits.row_type == RowType::example) {
      throw DatasetError(
          "the default rules are for web pages, and would drop good chats and prompts for being short",
          "Name those that fit, such as ‹--rules gopher-repetition›, or a ‹--classifier›. Try them with "
          "‹--dry-run›.");
    }
    return std::make_unique<Filtering>(criteria, corpus);
  };
}

}  // namespace tokenmill::filter
