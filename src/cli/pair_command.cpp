#include <algorithm>

#include "base/json.h"
#include "base/printable.h"
#include "base/utf8.h"
#include "cli/command.h"
#include "cli/operation_run.h"
#include "cli/summary.h"
#include "cli/terminal.h"
#include "transform/pairing.h"

namespace tokenmill::cli {
namespace {

class PairCommand final : public Command {
  Help help() const override {
    return {"pair", "Put each row beside the same row of another dataset, such as a watermarked copy.",
            "CLEAN OTHER -o DIR", "data/clean data/marked -o data/paired"};
  }

  std::vector<Flag> flags() override {
    std::vector<Flag> flags{
        {"clean", "CLEAN", "a dataset or a folder of splits; all its columns are kept", store(clean_),
         Flag::required},
        {"other", "OTHER", "the dataset whose ids are added; it needs at least as many rows", store(other_),
         Flag::required},
        {"-o,--output", "DIR", "the dataset, or the folder of splits, to write", store(options_.output),
         Flag::required},
        {"--prefix", "TEXT", "the prefix of the added columns input_ids and attention_mask [default: sw_]",
         store(options_.prefix)},
    };
    run_.add_to(flags);
    return flags;
  }

  int run(const Plugins& /*plugins*/) override {
    if (options_.output.empty()) throw std::invalid_argument("--output is empty");
    const std::vector<NamedRows> clean = open_splits(clean_);
    const std::vector<NamedRows> other = open_splits(other_);
    std::vector<PairResult> paired;
    run_.with_options(options_.output, [&](const RewriteOptions& writing) {
      options_.writing = writing;
      paired = pair_splits(clean, other, options_);
    });
    Json report;
    for (const auto& [split, dataset, surplus, reused] : paired) {
      say_summary(reused ? "reused" : "wrote", dataset, run_.start());
      Json entry = Json::object({{"output", utf8::replace_invalid(dataset.path().string())},
                                 {"reused", reused},
                                 {"rows", dataset.size()},
                                 {"tokens", dataset.tokens()},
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
    say_next(options_.output);
    if (run_.wants_json()) print(report.dump(2) + "\n");
    return 0;
  }

  std::filesystem::path clean_;
  std::filesystem::path other_;
  PairOptions options_;
  OperationRun run_;
};

}  // namespace

std::unique_ptr<Command> pair_command() { return std::make_unique<PairCommand>(); }

}  // namespace tokenmill::cli
