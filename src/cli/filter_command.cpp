#include "base/require.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/curation_run.h"
#include "curation/filter/filtering.h"

namespace tokenmill::cli {
namespace {

class FilterCommand final : public Command {
  Help help() const override {
    return {"filter", "Drop rows by quality rules, or by a fastText classifier.", "DATASET... -o DIR",
            "data/web --classifier lid.176.ftz --label en --min-score 0.65 -o data/english"};
  }

  static Setter collect_items(std::vector<std::string>& target) {
    return [&target](const std::string& value) {
      require(!trim(value).empty(), "the list is empty");
      for (const std::string& item : split_at(value, ',')) target.emplace_back(trim(item));
    };
  }

  std::vector<Flag> flags() override {
    using Text = const std::string&;
    return run_.flags({
        {"--rules", "NAMES",
         "the quality rules to apply, with commas: gopher-repetition, gopher-quality, c4, fineweb [default: "
         "all, or none with --classifier]",
         collect_items(options_.rules), Flag::repeated},
        {"--thresholds", "NAME=VALUE",
         "change the rules' thresholds, as in min_doc_words=20,min_stop_words=off",
         [this](Text value) {
           for (const std::string& item : split_at(value, ',')) {
             const std::vector<std::string> sides = split_at(item, '=');
             require(sides.size() == 2, "expected NAME=VALUE, as in min_doc_words=20");
             options_.thresholds.emplace_back(trim(sides[0]), trim(sides[1]));
           }
         },
         Flag::repeated},
        {"--classifier", "FILE", "a fastText model (.bin or .ftz) that scores language or quality",
         store(options_.classifier)},
        {"--label", "NAMES",
         "the classifier's labels to keep, such as en,de; without --min-score or --max-score, one must be "
         "the top label",
         collect_items(options_.labels), Flag::repeated},
        {"--min-score", "X", "keep a row if one of the labels scores at least this",
         [this](Text value) { options_.min_score = parse_fraction(value); }},
        {"--max-score", "X", "drop a row if one of the labels scores more than this",
         [this](Text value) { options_.max_score = parse_fraction(value); }},
        {"--keep-scores", "", "store each score as a column, for `select --where`",
         turn(options_.keep_scores, true)},
        {"--score-only", "", "store the scores and the column verdict, but drop and change no row",
         turn(options_.score_only, true)},
        {"--score-prefix", "TEXT", "a prefix for the names of the new columns, as for a second classifier",
         store(options_.score_prefix)},
    });
  }

  int run(const Plugins& /*plugins*/) override { return run_.run(filter::make_filtering(options_)); }

  filter::Options options_;
  CurationRun run_;
};

}  // namespace

std::unique_ptr<Command> filter_command() { return std::make_unique<FilterCommand>(); }

}  // namespace tokenmill::cli
