#include "cli/command.h"
#include "cli/curation_run.h"
#include "cli/option_flags.h"
#include "curation/decontaminate/decontaminate.h"

namespace tokenmill::cli {
namespace {

class DecontaminateCommand final : public Command {
  Help help() const override {
    return {"decontaminate", "Drop the rows that overlap an evaluation set.",
            "DATASET... -o DIR --against INPUT...",
            "data/web -o data/clean --against gsm8k/test.jsonl mmlu/test.parquet",
            "Matching ignores case, spacing and punctuation. A stock phrase that many items or rows have is "
            "no overlap.\n"};
  }

  std::vector<Flag> flags() override {
    using Text = const std::string&;
    std::vector<Flag> own{
        {"--against", "INPUT", "the evaluation sets, in any format that build reads", collect(against_),
         Flag::required | Flag::list | Flag::repeated},
        {"--field", "NAME",
         "a field of the evaluation items to look for; may be repeated [default: all that have text]",
         collect(fields_), Flag::repeated},
        {"--ngram", "N",
         "the number of consecutive words that make an overlap; shorter items are looked for whole [default: "
         "13]",
         [this](Text value) { options_.ngram = parse_count(value); }},
        {"--min-overlap", "SHARE",
         "drop a row only if it also has this share of the words of an item's field [default: any overlap is "
         "enough]",
         [this](Text value) { options_.min_overlap = parse_fraction(value); }},
    };
    for (const std::string_view name : curation::kItemOptions) {
      for (Flag& flag : reading_.flags_of(find_option(name))) own.push_back(std::move(flag));
    }
    return run_.flags(std::move(own));
  }

  int run(const Plugins& plugins) override {
    reading_.finish(plugins);
    InputList inputs;
    inputs.keeps_splits = true;
    for (const std::string& name : against_) inputs.add(name, run_.output());
    return run_.run(curation::make_decontamination(
        {inputs, inputs, fields_, reading_.options, plugins.open_table}, options_, [] {}));
  }

  std::vector<std::string> against_;
  std::vector<std::string> fields_;
  curation::DecontaminateOptions options_;
  OptionFlags reading_;
  CurationRun run_;
};

}  // namespace

std::unique_ptr<Command> decontaminate_command() { return std::make_unique<DecontaminateCommand>(); }

}  // namespace tokenmill::cli
