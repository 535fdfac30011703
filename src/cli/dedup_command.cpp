#include "cli/command.h"
#include "cli/curation_run.h"
#include "cli/terminal.h"
#include "curation/dedup/dedup.h"
#include "options/values.h"

namespace tokenmill::cli {
namespace {

class DedupCommand final : public Command {
  Help help() const override {
    return {"dedup", "Remove exact and near duplicates, or repeated lines.", "DATASET... -o DIR",
            "data/web -o data/web-unique"};
  }

  std::vector<Flag> flags() override {
    return run_.flags({
        {"--threshold", "J",
         "the Jaccard similarity, over 5-grams of words, from which two rows are near duplicates [default: "
         "0.8]",
         [this](const std::string& value) { options_.threshold = parse_fraction(value); }},
        {"--exact", "", "remove only exact duplicates", turn(options_.exact, true)},
        {"--lines", "",
         "instead of whole rows, remove the lines that an earlier row has, except code and short lines",
         turn(options_.lines, true)},
        {"--against", "DATASET",
         "also remove the duplicates of this dataset's rows, whatever its tokenizer; may be repeated",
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
