#include "cli/command.h"
#include "cli/summary.h"
#include "cli/terminal.h"
#include "store/merge.h"

namespace tokenmill::cli {
namespace {

class MergeCommand final : public Command {
  Help help() const override {
    return {"merge", "Join datasets into one.", "DATASET... -o DIR", "data/books data/web -o data/all"};
  }

  std::vector<Flag> flags() override {
    return {
        {"dataset", "DATASET", "datasets with one tokenizer and the same columns, or pairs of one dtype",
         collect(inputs_), Flag::required | Flag::list},
        {"-o,--output", "DIR", "the dataset to write", store(output_), Flag::required},
    };
  }

  int run(const Plugins& /*plugins*/) override {
    const auto start = std::chrono::steady_clock::now();
    defer_interrupts();
    say_summary("wrote", merge(inputs_, output_, check_interrupt), start);
    return 0;
  }

  std::vector<std::filesystem::path> inputs_;
  std::filesystem::path output_;
};

}  // namespace

std::unique_ptr<Command> merge_command() { return std::make_unique<MergeCommand>(); }

}  // namespace tokenmill::cli
