#include <tuple>

#include "cli/command.h"
#include "cli/operation_run.h"
#include "cli/summary.h"
#include "options/option.h"
#include "transform/selection.h"

namespace tokenmill::cli {
namespace {

class SelectCommand final : public Command {
  Help help() const override {
    return {"select", "Subset, shuffle or split datasets.", "DATASET... -o DIR",
            "data/web --min-length 64 --shuffle --max-tokens 1B -o data/sample"};
  }

  std::vector<Flag> flags() override {
    using Text = const std::string&;
    std::vector<Flag> flags{
        {"dataset", "DATASET",
         "datasets with one tokenizer and the same columns, or folders of splits; rows are numbered from 0 "
         "through all of them",
         collect(inputs_), Flag::required | Flag::list},
        {"-o,--output", "DIR", kOutputHelp, store(output_), Flag::required},
        {"--rows", "A:B", "keep rows A to B - 1; either number may be left out",
         [this](Text value) { std::tie(options_.first_row, options_.end_row) = parse_rows(value); }},
        {"--exclude-rows", "FILE", "drop the rows whose numbers this file lists; - for standard input",
         store(options_.excluded_rows_file)},
        {"--min-length", "N", "drop rows of fewer than N tokens",
         [this](Text value) { options_.min_length = parse_count(value); }},
        {"--max-length", "N", "drop rows of more than N tokens; nothing is truncated",
         [this](Text value) { options_.max_length = parse_count(value); }},
        {"--where", "CONDITION",
         "keep rows for which COLUMN OP VALUE holds, as in 'score >= 3'; OP is ==, !=, <, <=, >, >=, "
         "contains or in; may be repeated",
         collect(options_.conditions), Flag::repeated},
        {"--shuffle", "", "write the rows in a random order", turn(options_.shuffle, true)},
        {"--seed", "N",
         "the seed of the shuffle and of the validation set [default: 0, but 42 for the validation set, as "
         "in build]",
         [this](Text value) {
           options_.seed = static_cast<std::uint32_t>(parse_count(value, 0, UINT32_MAX));
         }},
        {"--max-tokens", "N", "a token budget, such as 1B; with --shuffle the result is a random sample",
         [this](Text value) { options_.max_tokens = parse_amount(value); }},
        {"--validation-share", "SHARE", std::string(find_option("validation_share").help),
         [this](Text value) { options_.validation_share = parse_fraction(value); }},
    };
    run_.add_to(flags);
    return flags;
  }

  int run(const Plugins& /*plugins*/) override {
    const Published result = run_.publish(output_, [this](const RewriteOptions& writing) {
      return publish_selection(inputs_, output_, options_, writing);
    });
    run_.say_steps(result);
    say_next(output_);
    return run_.finish(result);
  }

  std::vector<DatasetName> inputs_;
  std::string output_;
  SelectOptions options_;
  OperationRun run_;
};

}  // namespace

std::unique_ptr<Command> select_command() { return std::make_unique<SelectCommand>(); }

}  // namespace tokenmill::cli
