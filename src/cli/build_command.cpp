#include <fmt/format.h>

#include "base/printable.h"
#include "base/text.h"
#include "cli/option_flags.h"
#include "cli/summary.h"
#include "cli/terminal.h"
#include "pipeline/publish.h"
#include "pipeline/reading.h"
#include "store/record_counts.h"

namespace tokenmill::cli {
namespace {

class BuildCommand final : public Command {
  Help help() const override {
    return {"build", "Tokenize text, chats, prompts or proteins into a dataset.",
            "INPUT... -t TOKENIZER -o DIR", "corpus/*.jsonl -t openai-community/gpt2 -o data/web",
            "`tokenmill build --as chat -h` adds the flags for chats; likewise for prompt and protein.\n"};
  }

  std::vector<Flag> flags() override {
    std::vector<Flag> flags{inputs_flag(inputs_),
                            {"-o,--output", "DIR", kOutputHelp, store(options_.output), Flag::required}};
    flags_.add_groups(
        flags, [](std::string_view) { return true; },
        [&] {
          flags.push_back(json_flag(json_));
          tokenizer_.add_to(flags, kTokenizerHelp, Flag::required);
        });
    return flags;
  }

  int run(const Plugins& plugins) override {
    if (options_.output.empty()) throw std::invalid_argument("--output is empty");
    const auto start = std::chrono::steady_clock::now();
    const Published result = build_with_progress(plugins);
    if (result.resumed_bytes != 0)
      say("resumed", "after " + format_bytes(result.resumed_bytes) + " of input");
    for (const auto& [location, manifest] : result.datasets) {
      const auto added = result.appended.find(location);
      if (added == result.appended.end()) {
        say_summary(result.reused ? "reused" : "wrote", location, manifest, start);
        continue;
      }
      say_summary("added", location_in(location, manifest.parts.back().folder), added->second, start);
      say("holds", fmt::format("{} in {}; Megatron needs them all, or a merge",
                               count_of(manifest.rows(), "row"), count_of(manifest.parts.size(), "part")));
    }
    const auto& [location, manifest] = result.datasets[0];
    if (options_.shard) {
      if (options_.shard->index != 0 && !RecordCounts::from_json(manifest.records).dropped.empty())
        say("note", "until the merge, the lines of a file that shards share count from this shard's start");
    }
    say_next(options_.output, options_.shard.has_value());
    if (!json_) return 0;
    Json summary = summary_json(result);
    if (options_.append) {
      const auto added = result.appended.find(location);
      summary.set("appended_rows",
                  result.reused ? 0 : (added == result.appended.end() ? manifest : added->second).rows());
    }
    summary.set("resumed_bytes", result.resumed_bytes);
    print(summary.dump(2) + "\n");
    return 0;
  }

  Published build_with_progress(const Plugins& plugins) {
    const Tokenizer tokenizer = *tokenizer_.load(plugins);
    flags_.finish(plugins);
    defer_interrupts();
    try {
      ProgressBar bar;
      options_.progress = [&](const Progress& progress) {
        check_interrupt();
        bar.show(progress);
      };
      InputList inputs;
      inputs.keeps_splits = true;
      for (const std::string& name : inputs_) inputs.add(name, options_.output);
      detect_ids(options_, inputs, plugins.open_table);
      const std::unique_ptr<Encoder> encoder = make_encoder(tokenizer, options_);
      return publish_build({std::move(inputs), *encoder, tokenizer, options_, plugins.open_table});
    } catch (...) {
      say_if_work_is_kept(options_.output);
      throw;
    }
  }

  std::vector<std::string> inputs_;
  TokenizerFlags tokenizer_;
  OptionFlags flags_;
  BuildOptions& options_ = flags_.options;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> build_command() { return std::make_unique<BuildCommand>(); }

}  // namespace tokenmill::cli
