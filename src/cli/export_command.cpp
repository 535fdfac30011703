#include <fmt/format.h>
#include <fmt/ranges.h>

#include <chrono>
#include <cstdio>

#include "base/printable.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/terminal.h"
#include "export/export.h"
#include "options/references.h"

namespace tokenmill::cli {
namespace {

void say_exported(const ExportResult& result, std::chrono::steady_clock::time_point start) {
  say("wrote",
      fmt::format("{} ({}, {}) in {}", printable(result.output.string()), result.format,
                  format_bytes(result.bytes), format_duration(std::chrono::steady_clock::now() - start)));
  for (const ExportResult::Split& split : result.splits) {
    const std::string samples = split.samples == split.rows ? "" : " in " + count_of(split.samples, "sample");
    say("holds", fmt::format("{}: {}{}, {}", split.name, count_of(split.rows, "row"), samples,
                             count_of(split.tokens, "token")));
    if (split.left_over_tokens != 0) {
      say("note", fmt::format("{} left over at the end of {}, too few for a window",
                              count_of(split.left_over_tokens, "token"), split.name));
    }
  }
  for (const std::string& note : result.notes) say("note", spelled_as_flags(note));
  say("next", "give your trainer its lines:");
  // Not in the column of the others, since indented YAML or Python could not be pasted.
  for (const std::string& line : split_at(trim(result.configuration), '\n'))
    std::fputs(((line.starts_with('#') ? "\n" : "") + printable(line) + "\n").c_str(), stderr);
}

class ExportCommand final : public Command {
  Help help() const override {
    return {"export", "Write a dataset in another trainer's format.", "DATASET --to FORMAT -o DIR",
            "data/chats --to datasets -o export/chats",
            "Format             Read by\n"
            "datasets, parquet  TRL, unsloth and axolotl; LLaMA-Factory takes only datasets\n"
            "nanogpt, llmc      nanoGPT; llm.c and modded-nanogpt\n"
            "olmo, datatrove    OLMo-core; datatrove and nanotron\n"
            "mds, litdata       Mosaic's streaming and llm-foundry; litdata and litgpt\n"
            "bridge             packed fine-tuning in Megatron-Bridge and NeMo\n"};
  }

  std::vector<Flag> flags() override {
    return {
        dataset_flag(store(input_)),
        {"--to", fmt::to_string(fmt::join(export_format_names(), "|")),
         "the format to write; the table below says who reads each",
         [this](const std::string& value) {
           parse_choice(value, export_format_names());
           options_.format = value;
         },
         Flag::required},
        {"-o,--output", "DIR", "the folder to write", store(output_), Flag::required},
        {"--layout", "windows|padded|packed",
         "what a sample is, as for the Loader: a window of the concatenated rows, one row, or packed rows; "
         "no padding is stored [default: depends on the format]",
         [this](const std::string& value) { options_.layout = parse_layout(value); }},
        {"--length", "N", "the sequence length [default: 2048 for windows and packed rows]",
         [this](const std::string& value) { options_.length = parse_count(value, 1, INT32_MAX); }},
        {"--columns", "NAME,...",
         "the columns to write besides the ids and labels, or '' for none [default: all]",
         [this](const std::string& value) {
           options_.columns = value.empty() ? std::vector<std::string>() : split_at(value, ',');
         }},
        {"--shard-size", "SIZE",
         "the approximate size of each file before compression, such as 64M [default: depends on the format]",
         [this](const std::string& value) { options_.shard_bytes = parse_bytes(value); }},
        threads_flag(options_.threads),
        json_flag(json_),
    };
  }

  int run(const Plugins& plugins) override {
    const auto start = std::chrono::steady_clock::now();
    check_export_output(output_);
    std::vector<NamedDataset> datasets = open_named_datasets(input_);
    defer_interrupts();
    ProgressBar bar;
    options_.load_table_writer = plugins.load_table_writer;
    options_.progress = [&bar](const Progress& progress) {
      check_interrupt();
      if (progress.total_bytes != 0) bar.show(progress);
    };
    const ExportResult result = export_datasets(std::move(datasets), output_, options_);
    bar.erase();
    say_exported(result, start);
    if (json_) print(result.to_json(spelled_as_flags).dump(2) + "\n");
    return 0;
  }

  std::string input_;
  std::string output_;
  ExportOptions options_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> export_command() { return std::make_unique<ExportCommand>(); }

}  // namespace tokenmill::cli
