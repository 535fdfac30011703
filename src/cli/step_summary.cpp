#include "cli/step_summary.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/printable.h"
#include "base/text.h"
#include "cli/terminal.h"
#include "curation/corpus.h"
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

}  // namespace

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
      std::string line = share(count.as_count()) + " " + reason;
      if (!examples.empty() && !shows_examples)
        line += (count == Json(1) ? ", at " : ", the first at ") + curation::place_of(examples[0]);
      say(fate, printable(line));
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

}  // namespace tokenmill::cli
