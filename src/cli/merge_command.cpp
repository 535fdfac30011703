#include "cli/command.h"
#include "cli/summary.h"
#include "cli/terminal.h"
#include "store/merge/in_place.h"
#include "transform/merge.h"

namespace tokenmill::cli {
namespace {

class MergeCommand final : public Command {
  Help help() const override {
    return {"merge", "Join datasets, or the shards of a build, into one.",
            "DATASET... -o DIR  |  FOLDER --in-place", "data/books data/web -o data/all"};
  }

  std::vector<Flag> flags() override {
    return {
        {"dataset", "DATASET",
         "datasets with one tokenizer and the same columns, folders of them, or pairs of one dtype",
         collect(inputs_), Flag::required | Flag::list},
        {"-o,--output", "DIR", "the dataset to write", store(output_)},
        {"--in-place", "", "copy no row: the folder becomes a dataset, and those in it become its parts",
         turn(in_place_, true)},
        json_flag(json_),
    };
  }

  int run(const Plugins& /*plugins*/) override {
    if (in_place_ != output_.empty()) throw std::invalid_argument("pass either --output or --in-place");
    if (in_place_ && inputs_.size() != 1)
      throw std::invalid_argument("--in-place takes the one folder that holds the datasets");
    const auto start = std::chrono::steady_clock::now();
    if (!in_place_) defer_interrupts();
    ProgressBar bar;
    const Published merged = in_place_ ? Published{{{inputs_[0], merge_in_place(inputs_[0])}}}
                                       : publish_merge(inputs_, output_, rewrite_options(bar));
    bar.erase();
    for (const auto& [location, manifest] : merged.datasets)
      say_summary(in_place_ ? "joined" : merged.reused ? "reused" : "wrote", location, manifest, start);
    const auto& [location, manifest] = merged.datasets[0];
    if (json_) print(summary_json(location, manifest).dump(2) + "\n");
    return 0;
  }

  std::vector<std::string> inputs_;
  std::string output_;
  bool in_place_ = false;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> merge_command() { return std::make_unique<MergeCommand>(); }

}  // namespace tokenmill::cli
