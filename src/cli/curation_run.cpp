#include "cli/curation_run.h"

#include <fmt/format.h>

#include "base/printable.h"
#include "base/require.h"
#include "base/text.h"
#include "cli/step_summary.h"
#include "cli/summary.h"
#include "cli/terminal.h"
#include "options/option.h"
#include "options/shard.h"

namespace tokenmill::cli {
std::vector<Flag> CurationRun::flags(std::vector<Flag> own) {
  using Text = const std::string&;
  own.insert(own.begin(),
             {{"dataset", "DATASET", "datasets with one tokenizer and the same columns, or folders of splits",
               collect(inputs_), Flag::required | Flag::list},
              {"-o,--output", "DIR", kOutputHelp, store(output_)}});
  own.insert(own.end(),
             {{"--dry-run", "",
               "print what would be dropped from a sample of the rows, with examples, and write nothing",
               turn(is_dry_, true)},
              {"--sample", "N", "the number of rows for --dry-run, spread evenly [default: 10000]",
               [this](Text value) { sample_rows_ = parse_amount(value); }},
              {"--shard", "I/N", std::string(find_option("shard").help),
               [this](Text value) { shard_ = parse_shard(value); }}});
  run_.add_to(own);
  return own;
}

int CurationRun::run(const curation::MakeCuration& make) const {
  if (is_dry_) return try_out(make);
  require(!sample_rows_, "--sample needs --dry-run");
  require(!output_.empty(), "name the output with -o DIR, or pass --dry-run");
  const Published result = run_.publish(output_, [&](const RewriteOptions& writing) {
    return curation::publish_curation(inputs_, output_, make, shard_, writing);
  });
  run_.say_steps(result);
  say_next(output_, shard_.has_value(), " --html report.html");
  return run_.finish(result);
}

int CurationRun::try_out(const curation::MakeCuration& make) const {
  require(!shard_, "--dry-run and --shard exclude each other");
  Json result;
  run_.with_options("", [&](const RewriteOptions& writing) {
    result =
        curation::try_curation(inputs_, make, sample_rows_.value_or(curation::kDefaultSampleRows), writing);
  });
  for (const auto& [split, step] :
       result.contains("splits") ? result["splits"].as_object() : Json::Object{{"", result}}) {
    say("dry run", fmt::format("on {} of {}{}; nothing was written", with_commas(step["rows_in"].as_count()),
                               count_of(step["rows_total"].as_count(), "row"),
                               split.empty() ? "" : " of " + printable(split)));
    say_step(step, true);
  }
  if (run_.wants_json()) print(result.dump(2) + "\n");
  return 0;
}

}  // namespace tokenmill::cli
