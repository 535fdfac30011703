#include "report/funnel.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/printable.h"
#include "base/text.h"
#include "options/values.h"
#include "report/markup.h"
#include "store/excerpts.h"
#include "store/merge/shard_steps.h"

namespace tokenmill {
namespace {

// A history is only shown, so an entry that lacks a member is no error.
std::uint64_t count_in(const Json& value) {
  return value.is_integer() && value.as_integer() > 0 ? value.as_count() : 0;
}
std::string text_in(const Json& value) { return printable(value.is_string() ? value.as_string() : ""); }
std::span<const Json> items_in(const Json& value) {
  return value.is_array() ? value.as_array() : std::span<const Json>();
}

std::string origin_in(const Json& entry) {
  return fmt::format("{}:{}", text_in(entry["file"]), count_in(entry["line"]));
}

std::string list_reasons(const Json& counts) {
  std::vector<std::string> reasons;
  for (const auto& [reason, count] : members_of(counts))
    reasons.push_back(with_commas(count_in(count)) + " " + printable(reason));
  return fmt::format("{}", fmt::join(reasons, ", "));
}

std::string funnel_bar(std::string_view name, std::uint64_t in, std::uint64_t out, std::uint64_t most,
                       const Json& tokens) {
  const auto width = [&](std::uint64_t rows) {
    return 100 * static_cast<double>(rows) / static_cast<double>(most);
  };
  const std::uint64_t lost = in - std::min(in, out);
  return fmt::format(
      R"(<tr>{}<td class="funnel"><i style="width:{:.2f}%"></i><i class="lost" style="width:{:.2f}%"></i></td>{}{}{}</tr>)",
      element("td", name), width(out), width(lost), element("td", with_commas(out)),
      element("td", lost == 0 ? "" : with_commas(lost) + " (" + percent(lost, in) + ")"),
      element("td", tokens.is_null() ? "" : with_commas(count_in(tokens))));
}

std::string funnel_bars(const Manifest& manifest) {
  // The records that the build dropped are those that no operation lists.
  Json by_build = manifest.records["dropped"];
  std::uint64_t most = 1;
  for (const Json& step : manifest.history) {
    most = std::max({most, count_in(step["rows_in"]), count_in(step["rows_out"])});
    for (const auto& [reason, count] : members_of(step["dropped"])) {
      if (by_build.is_object()) by_build.erase(reason);
    }
  }
  const std::uint64_t built = count_in(manifest.history[0]["rows_in"]);
  std::uint64_t read = built;
  for (const auto& [reason, count] : members_of(by_build)) read += count_in(count);
  most = std::max(most, read);
  std::string html =
      "<table><tr><th>step</th><th></th><th>rows left</th><th>rows dropped</th><th>tokens left</th></tr>";
  // The histories of several inputs follow each other, and do not tell what each one's build read.
  const auto is_break = [](const Json& step, const Json& next) {
    return step["rows_out"] != next["rows_in"];
  };
  if (std::ranges::adjacent_find(manifest.history, is_break) == manifest.history.end())
    html += funnel_bar("build", read, built, most, {});
  for (const Json& step : manifest.history) {
    html += funnel_bar(text_in(step["operation"]), count_in(step["rows_in"]), count_in(step["rows_out"]),
                       most, step["tokens_out"]);
  }
  return html + "</table>";
}

std::string excerpt_markup(const std::string& caption, const Json& entry) {
  const std::string text = find_excerpt(text_in(entry["excerpt"]));
  std::string lines;
  for (const std::string& line : split_at(text, '\n')) lines += printable(line) + "\n";
  return "<figure>" + element("figcaption", caption) +
         (text.empty() ? "" : element("blockquote", trim(lines))) + "</figure>";
}

std::string example_markup(const Json& example) {
  const std::string cause = text_in(example["cause"]);
  std::string own = excerpt_markup(origin_in(example) + (cause.empty() ? "" : ": " + cause), example);
  if (!example["kept"].is_object()) return own;
  return side_by_side(own + excerpt_markup("kept: " + origin_in(example["kept"]), example["kept"]));
}

std::string findings_markup(const Json& findings) {
  if (!findings.contains("items")) return "";
  std::string html = note(fmt::format("{} of {} were found; {} were too short to look for.",
                                      with_commas(count_in(findings["items_found"])),
                                      count_of(count_in(findings["items"]), "item"),
                                      with_commas(count_in(findings["items_too_short_to_look_for"]))));
  std::vector<Cells> rows{{"item", "rows", "the first"}};
  for (const Json& item : items_in(findings["found"]))
    rows.push_back({origin_in(item), with_commas(count_in(item["rows"])), origin_in(item["first"])});
  return rows.size() == 1
             ? html
             : html + "<details><summary>The first items found</summary>" + table(rows) + "</details>";
}

std::string step_markup(const Json& step) {
  std::string html = findings_markup(step["findings"]);
  for (const char* fate : {"dropped", "edited"}) {
    for (const auto& [reason, count] : members_of(step[fate])) {
      const std::string title =
          fmt::format("{}: {} {} ({})", printable(reason), count_of(count_in(count), "row"), fate,
                      percent(count_in(count), count_in(step["rows_in"])));
      std::string examples;
      for (const Json& example : items_in(step["examples"][reason])) examples += example_markup(example);
      html += examples.empty() ? element("p", title)
                               : "<details open>" + element("summary", title) + examples + "</details>";
    }
  }
  return html.empty() ? "" : element("h3", text_in(step["operation"])) + html;
}

}  // namespace

std::vector<Fact> history_facts(const Manifest& manifest) {
  std::vector<Fact> facts;
  for (const Json& step : manifest.history) {
    std::string text =
        fmt::format("{}: {} to {}", text_in(step["operation"]), with_commas(count_in(step["rows_in"])),
                    count_of(count_in(step["rows_out"]), "row"));
    for (const char* fate : {"dropped", "edited"}) {
      if (!members_of(step[fate]).empty()) text += fmt::format("; {} {}", fate, list_reasons(step[fate]));
    }
    facts.emplace_back(facts.empty() ? "history" : "", text);
  }
  return facts;
}

std::string funnel_markup(const Manifest& manifest) {
  if (manifest.history.empty()) return "";
  std::string html = funnel_bars(manifest);
  for (const Json& step : manifest.history) html += step_markup(step);
  return html;
}

}  // namespace tokenmill
