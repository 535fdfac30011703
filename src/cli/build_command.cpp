#include <fmt/format.h>

#include "base/printable.h"
#include "base/text.h"
#include "cli/option_flags.h"
#include "cli/summary.h"
#include "cli/terminal.h"
#include "pipeline/publish.h"
#include "store/record_counts.h"

namespace tokenmill::cli {
namespace {

class BuildCommand final : public Command {
  Help help() const override {
    return {"build", "Tokenize documents into a dataset.", "INPUT... -t TOKENIZER -o DIR",
            "corpus/*.jsonl -t openai-community/gpt2 -o data/web",
            "`tokenmill build --as chat -h` adds the flags for chats; likewise for prompt and protein.\n"};
  }

  std::vector<Flag> flags() override {
    std::vector<Flag> flags{
        {"input", "INPUT", "files, folders, globs, datasets, URLs, or - for standard input", collect(inputs_),
         Flag::required | Flag::list},
        {"-o,--output", "DIR", "the dataset to write; may be a URL", store(options_.output), Flag::required}};
    for (const auto& [kind, rows] : option_groups()) {
      for (const Option& row : rows) {
        for (Flag& flag : flags_.flags_of(row)) {
          if (row.name == "kind") flag.rules |= Flag::shapes_help;
          if (!kind.empty()) flag.help = std::string(kind) + ": " + flag.help;
          if (!kind.empty() && kind != options_.kind) flag.rules |= Flag::hidden;
          flags.push_back(std::move(flag));
        }
      }
      if (!kind.empty()) continue;
      flags.push_back(json_flag(json_));
      tokenizer_.add_to(flags, "a hub id, a model folder or a tokenizer file", Flag::required);
    }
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
      say("next", "tokenmill merge, once all shards are built");
    } else {
      say("next", "tokenmill inspect " + shell_word(shown_location(options_.output.native())));
    }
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
      const std::unique_ptr<Encoder> encoder = make_encoder(tokenizer, options_);
      BuildJob job{{}, *encoder, tokenizer, options_, plugins.open_table};
      job.inputs.keeps_splits = true;
      for (const std::string& name : inputs_) job.inputs.add(name, options_.output);
      return publish_build(job);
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
