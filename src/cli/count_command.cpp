#include "base/printable.h"
#include "cli/option_flags.h"
#include "cli/summary.h"
#include "cli/terminal.h"
#include "pipeline/count.h"
#include "report/token_counts.h"

namespace tokenmill::cli {
namespace {

class CountCommand final : public Command {
  Help help() const override {
    return {"count", "Count the documents and tokens that a build would store.",
            "INPUT... -t TOKENIZER [-t TOKENIZER]...",
            "corpus/*.jsonl -t openai-community/gpt2 -t google-t5/t5-small",
            "`tokenmill count --as chat -h` adds the flags for chats; likewise for prompt and protein.\n"};
  }

  std::vector<Flag> flags() override {
    std::vector<Flag> flags{inputs_flag(inputs_)};
    flags_.add_groups(flags, is_counting_option, [&] {
      flags.push_back(json_flag(json_));
      tokenizers_.add_to(flags, std::string(kTokenizerHelp) + "; repeat it to compare tokenizers",
                         Flag::required | Flag::repeated);
    });
    return flags;
  }

  int run(const Plugins& plugins) override {
    const std::vector<TokenCount> counts = count_with_progress(plugins);
    for (const TokenCount& count : counts) {
      const RecordCounts& records = count.total.records;
      if (counts.size() > 1 && records.dropped.empty() && records.counts.empty()) continue;
      if (counts.size() > 1) say("with", printable(count.tokenizer));
      say_record_counts(records, {});
    }
    print(json_ ? to_json(counts).dump(2) + "\n" : to_text(counts));
    return 0;
  }

  std::vector<TokenCount> count_with_progress(const Plugins& plugins) {
    const std::vector<Tokenizer> tokenizers = tokenizers_.load_all(plugins);
    flags_.finish(plugins);
    ProgressBar bar;
    flags_.options.progress = [&](const Progress& progress) {
      check_interrupt();
      bar.show(progress);
    };
    InputList inputs;
    inputs.keeps_splits = true;
    for (const std::string& name : inputs_) inputs.add(name, {});
    return count_tokens(inputs, tokenizers, flags_.options, plugins.open_table);
  }

  std::vector<std::string> inputs_;
  TokenizerFlags tokenizers_;
  OptionFlags flags_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> count_command() { return std::make_unique<CountCommand>(); }

}  // namespace tokenmill::cli
