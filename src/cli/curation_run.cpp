#include "cli/curation_run.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/printable.h"
#include "base/require.h"
#include "base/text.h"
#include "cli/summary.h"
#include "cli/terminal.h"
#include "options/shard.h"
#include "store/merge/shard_steps.h"

namespace tokenmill::cli {
namespace {

void say_items_found(const Json& findings) {
  constexpr std::size_t kMaxShown = 5;
  if (!findings.contains("found")) return;
  const Json::Array& found = findings["found"].as_array();
  for (const Json& item : std::span(found).first(std::min(found.size(), kMaxShown))) {
    const std::uint64_t rows = item["rows"].as_count();
    say("found",
        printable(fmt::format("{} in {}{}", curation::place_of(item), curation::place_of(item["first"]),
                              rows == 1 ? "" : " and " + count_of(rows - 1, "more row"))));
  }
  if (found.size() > kMaxShown)
    say("found", count_of(findings["items_found"].as_count() - kMaxShown, "more item"));
}

/// What one operation did, or would do.
void say_step(const Json& step, bool shows_examples) {
  const std::uint64_t rows = step["rows_in"].as_count();
  const auto share = [&](std::uint64_t count) {
    return fmt::format(
        "{} ({:.1f}%)", count_of(count, "row"),
        100 * static_cast<double>(count) / static_cast<double>(std::max<std::uint64_t>(1, rows)));
  };
  say("read", count_of(rows, "row"));
  say("kept", share(step["rows_out"].as_count()) + ", " + count_of(step["tokens_out"].as_count(), "token"));
  for (const char* fate : {"dropped", "edited"}) {
    for (const auto& [reason, count] : members_of(step[fate])) {
      const Json::Array& examples =
          step["examples"][reason].is_array() ? step["examples"][reason].as_array() : Json::Array();
      say(fate, share(count.as_count()) + " " + printable(reason) +
                    (examples.empty() || shows_examples ? ""
                                                        : (count == Json(1) ? ", at " : ", the first at ") +
                                                              printable(curation::place_of(examples[0]))));
      if (!shows_examples) continue;
      for (const Json& example : examples) {
        say("", printable(curation::place_of(example) + ": " + example["cause"].as_string()));
        say("", "  " + quote(example["text"].as_string(), 100));
      }
    }
  }
  for (const char* group : {"counts", "findings"}) {
    for (const auto& [name, count] : members_of(step[group])) {
      std::string words = name;
      std::ranges::replace(words, '_', ' ');
      if (count.is_integer()) say("note", printable(words) + ": " + with_commas(count.as_count()));
    }
  }
  say_items_found(step["findings"]);
}

}  // namespace

std::vector<Flag> CurationRun::flags(std::vector<Flag> own) {
  using Text = const std::string&;
  own.insert(own.begin(), {{"dataset", "DATASET", "datasets that could be merged, or folders of splits",
                            collect(inputs_), Flag::required | Flag::list},
                           {"-o,--output", "DIR", "the dataset to write; may be a URL", store(output_)}});
  own.insert(own.end(),
             {{"--dry-run", "", "show what would become of a sample of the rows, and write nothing",
               turn(is_dry_, true)},
              {"--sample", "N", "the rows of a dry run, spread evenly [default: 10000]",
               [this](Text value) { sample_rows_ = parse_amount(value); }},
              {"--shard", "I/N", "write only the I-th of N shares, from 0; `merge` joins them",
               [this](Text value) { shard_ = parse_shard(value); }}});
  run_.add_to(own);
  return own;
}

int CurationRun::run(const curation::MakeCuration& make) const {
  if (is_dry_) return try_out(make);
  require(!sample_rows_, "--sample needs --dry-run");
  require(!output_.empty(), "name the output with -o DIR, or pass --dry-run");
  const auto start = std::chrono::steady_clock::now();
  Published result;
  run_.with_options(output_, [&](const RewriteOptions& writing) {
    result = curation::publish_curation(inputs_, output_, make, shard_, writing);
  });
  for (const auto& [location, manifest] : result.datasets) {
    say_written(result.reused ? "reused" : "wrote", location, manifest, start);
    say_step(manifest.history.back(), false);
    if (!members_of(manifest.history.back()["dropped"]).empty())
      say("listed", "in " + printable(location_in(shown_location(location), kDroppedFile)));
  }
  if (!shard_)
    say("next",
        "tokenmill inspect " + shell_word(shown_location(result.datasets[0].first)) + " --html report.html");
  if (run_.wants_json()) print(summary_json(result).dump(2) + "\n");
  return 0;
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
