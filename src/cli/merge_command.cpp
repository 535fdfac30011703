#include "cli/command.h"
#include "cli/operation_run.h"
#include "cli/summary.h"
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
    std::vector<Flag> flags{
        {"dataset", "DATASET",
         "datasets with one tokenizer and the same columns, folders of shards or of splits, or Megatron "
         "pairs of one dtype",
         collect(inputs_), Flag::required | Flag::list},
        {"-o,--output", "DIR", kOutputHelp, store(output_)},
        {"--in-place", "", "copy nothing: the folder becomes one dataset, whose parts are the datasets in it",
         turn(in_place_, true)},
    };
    run_.add_to(flags);
    return flags;
  }

  int run(const Plugins& /*plugins*/) override {
    if (in_place_ != output_.empty()) throw std::invalid_argument("pass either --output or --in-place");
    if (in_place_ && inputs_.size() != 1)
      throw std::invalid_argument("--in-place takes the one folder that holds the datasets");
    const std::string output = in_place_ ? std::get<std::string>(inputs_[0]) : output_;
    const Published result = in_place_ ? Published{{{output, merge_in_place(output)}}}
                                       : run_.publish(output, [this](const RewriteOptions& writing) {
                                           return publish_merge(inputs_, output_, writing);
                                         });
    const char* verb = in_place_ ? "joined" : result.reused ? "reused" : "wrote";
    for (const auto& [location, manifest] : result.datasets)
      say_summary(verb, location, manifest, run_.start());
    say_next(output);
    return run_.finish(result);
  }

  std::vector<DatasetName> inputs_;
  std::string output_;
  bool in_place_ = false;
  OperationRun run_;
};

}  // namespace

std::unique_ptr<Command> merge_command() { return std::make_unique<MergeCommand>(); }

}  // namespace tokenmill::cli
