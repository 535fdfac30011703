#include <tuple>

#include "cli/command.h"
#include "cli/operation_run.h"
#include "transform/selection.h"

namespace tokenmill::cli {
namespace {

class SelectCommand final : public Command {
  Help help() const override {
    return {"select", "Take some rows of datasets, shuffle them, or split them.", "DATASET... -o DIR",
            "data/web --min-length 64 --shuffle --max-tokens 1B -o data/sample"};
  }

  std::vector<Flag> flags() override {
    using Text = const std::string&;
    std::vector<Flag> flags{
        {"dataset", "DATASET", "datasets that could be merged, or folders of splits; rows count through all",
         collect(inputs_), Flag::required | Flag::list},
        {"-o,--output", "DIR", "the dataset to write; may be a URL", store(output_), Flag::required},
        {"--rows", "A:B", "only rows A to B - 1, counted from 0; either may be left out",
         [this](Text value) { std::tie(options_.first_row, options_.end_row) = parse_rows(value); }},
        {"--exclude-rows", "FILE", "leave out the rows whose numbers it lists; - for standard input",
         store(options_.excluded_rows_file)},
        {"--min-length", "N", "leave out rows of fewer ids",
         [this](Text value) { options_.min_length = parse_count(value); }},
        {"--max-length", "N", "leave out rows of more ids",
         [this](Text value) { options_.max_length = parse_count(value); }},
        {"--where", "CONDITION",
         "COLUMN OP VALUE, with ==, !=, <, <=, >, >=, contains or in; may be repeated",
         collect(options_.conditions), Flag::repeated},
        {"--shuffle", "", "write the rows in a random order", turn(options_.shuffle, true)},
        {"--seed", "N", "for the shuffle [default: 0] and the validation share [default: 42]",
         [this](Text value) {
           options_.seed = static_cast<std::uint32_t>(parse_count(value, 0, UINT32_MAX));
         }},
        {"--max-tokens", "N", "stop at the first row that would pass this count, such as 1B",
         [this](Text value) { options_.max_tokens = parse_amount(value); }},
        {"--validation-share", "SHARE", "write DIR/train, and DIR/validation with this share of the records",
         [this](Text value) { options_.validation_share = parse_fraction(value); }},
    };
    run_.add_to(flags);
    return flags;
  }

  int run(const Plugins& /*plugins*/) override {
    return run_.run(output_, [this](const RewriteOptions& writing) {
      return publish_selection(inputs_, output_, options_, writing);
    });
  }

  std::vector<DatasetName> inputs_;
  std::string output_;
  SelectOptions options_;
  OperationRun run_;
};

}  // namespace

std::unique_ptr<Command> select_command() { return std::make_unique<SelectCommand>(); }

}  // namespace tokenmill::cli
