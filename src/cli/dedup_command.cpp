#include "cli/command.h"
#include "cli/curation_run.h"
#include "cli/terminal.h"
#include "curation/dedup/dedup.h"
#include "options/values.h"

namespace tokenmill::cli {
namespace {

class DedupCommand final : public Command {
  Help help() const override {
    return {"dedup", "Remove copies and near copies of rows, or repeated lines.", "DATASET... -o DIR",
            "data/web -o data/web-unique"};
  }

  std::vector<Flag> flags() override {
    return run_.flags({
        {"--threshold", "J",
         "the share of their 5-grams of words that near copies have in common [default: 0.8]",
         [this](const std::string& value) { options_.threshold = parse_fraction(value); }},
        {"--exact", "", "remove only rows whose text is the same", turn(options_.exact, true)},
        {"--lines", "", "remove the lines that an earlier row has, except code and short ones",
         turn(options_.lines, true)},
        {"--against", "DATASET", "also remove what this has, whatever its tokenizer; may be repeated",
         collect(options_.against), Flag::repeated},
    });
  }

  int run(const Plugins& /*plugins*/) override {
    const int status = run_.run(curation::deduplication(options_));
    if (run_.is_dry())
      say("note", "a dry run sees only copies within its sample, so the whole may have a larger share");
    return status;
  }

  curation::DedupOptions options_;
  CurationRun run_;
};

}  // namespace

std::unique_ptr<Command> dedup_command() { return std::make_unique<DedupCommand>(); }

}  // namespace tokenmill::cli
