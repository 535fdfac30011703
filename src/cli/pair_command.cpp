#include <algorithm>

#include "base/json.h"
#include "base/printable.h"
#include "base/utf8.h"
#include "cli/command.h"
#include "cli/summary.h"
#include "cli/terminal.h"
#include "transform/pairing.h"

namespace tokenmill::cli {
namespace {

class PairCommand final : public Command {
  Help help() const override {
    return {"pair", "Put another dataset's ids beside each row.", "CLEAN OTHER -o DIR",
            "data/clean data/marked -o data/paired"};
  }

  std::vector<Flag> flags() override {
    return {
        {"clean", "CLEAN", "a dataset or a folder of splits, whose columns all stay", store(clean_),
         Flag::required},
        {"other", "OTHER", "the same, with at least as many rows", store(other_), Flag::required},
        {"-o,--output", "DIR", "the dataset, or the folder of splits, to write", store(options_.output),
         Flag::required},
        {"--prefix", "TEXT", "for the other side's input_ids and attention_mask [default: sw_]",
         store(options_.prefix)},
        json_flag(json_),
    };
  }

  int run(const Plugins& /*plugins*/) override {
    if (options_.output.empty()) throw std::invalid_argument("--output is empty");
    const auto start = std::chrono::steady_clock::now();
    const std::vector<NamedRows> clean = open_splits(clean_);
    const std::vector<NamedRows> other = open_splits(other_);
    defer_interrupts();
    ProgressBar bar;
    options_.writing = rewrite_options(bar);
    Json report;
    for (const auto& [split, dataset, surplus, reused] : pair_splits(clean, other, options_)) {
      bar.erase();
      say_summary(reused ? "reused" : "wrote", dataset, start);
      Json entry = Json::object({{"output", utf8::replace_invalid(dataset.path().string())},
                                 {"reused", reused},
                                 {"rows", dataset.size()},
                                 {"surplus_rows", surplus}});
      if (split.empty()) {
        report = std::move(entry);
      } else {
        report.set(utf8::replace_invalid(split), std::move(entry));
      }
    }
    for (const NamedRows& split : other) {
      if (std::ranges::count(clean, split.split, &NamedRows::split) == 0)
        say("note", "only the other side has the split " + quote(split.split) + ", which is left out");
    }
    if (json_) print(report.dump(2) + "\n");
    return 0;
  }

  std::filesystem::path clean_;
  std::filesystem::path other_;
  PairOptions options_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> pair_command() { return std::make_unique<PairCommand>(); }

}  // namespace tokenmill::cli
