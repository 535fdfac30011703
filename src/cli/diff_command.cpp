#include "cli/command.h"
#include "cli/terminal.h"
#include "report/diff/diff.h"

namespace tokenmill::cli {
namespace {

class DiffCommand final : public Command {
  Help help() const override {
    return {"diff", "Compare two snapshots or datasets exactly.", "A B",
            "old_input_ids.txt new_input_ids.txt",
            "The exit code is 0 if they are equal, and 1 if they differ.\n"};
  }

  std::vector<Flag> flags() override {
    std::vector<Flag> flags{
        {"a", "A", "a snapshot, a dataset, a folder of splits, or a Megatron pair", store(one_),
         Flag::required},
        {"b", "B", "what to compare it with", store(other_), Flag::required},
        {"--column", "NAME", "compare only this column; may be repeated", collect(options_.columns),
         Flag::repeated},
        json_flag(json_),
    };
    tokenizer_.add_to(flags,
                      "a tokenizer with which to show the tokens of snapshots and Megatron pairs as text",
                      Flag::optional);
    return flags;
  }

  int run(const Plugins& plugins) override {
    options_.tokenizer = tokenizer_.load(plugins);
    const Json report = diff::compare(one_, other_, options_);
    print(json_ ? report.dump(2) + "\n" : diff::to_text(report));
    return report["equal"].as_bool() ? 0 : 1;
  }

  std::string one_;
  std::string other_;
  diff::Options options_;
  TokenizerFlags tokenizer_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> diff_command() { return std::make_unique<DiffCommand>(); }

}  // namespace tokenmill::cli
