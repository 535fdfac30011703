#include "cli/command.h"
#include "cli/operation_run.h"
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
         "datasets with one tokenizer and the same columns, folders of them or of splits, or pairs of one "
         "dtype",
         collect(inputs_), Flag::required | Flag::list},
        {"-o,--output", "DIR", "the dataset to write", store(output_)},
        {"--in-place", "", "copy no row: the folder becomes a dataset, and those in it become its parts",
         turn(in_place_, true)},
    };
    run_.add_to(flags);
    return flags;
  }

  int run(const Plugins& /*plugins*/) override {
    if (in_place_ != output_.empty()) throw std::invalid_argument("pass either --output or --in-place");
    if (in_place_ && inputs_.size() != 1)
      throw std::invalid_argument("--in-place takes the one folder that holds the datasets");
    if (in_place_) {
      const std::string& folder = std::get<std::string>(inputs_[0]);
      const auto start = std::chrono::steady_clock::now();
      return run_.report("joined", {{{folder, merge_in_place(folder)}}}, start);
    }
    return run_.run(
        output_, [this](const RewriteOptions& writing) { return publish_merge(inputs_, output_, writing); });
  }

  std::vector<DatasetName> inputs_;
  std::string output_;
  bool in_place_ = false;
  OperationRun run_;
};

}  // namespace

std::unique_ptr<Command> merge_command() { return std::make_unique<MergeCommand>(); }

}  // namespace tokenmill::cli
