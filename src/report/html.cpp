#include "report/html.h"

#include <fmt/format.h>

#include <set>

#include "base/hash.h"
#include "base/printable.h"
#include "base/text.h"
#include "report/funnel.h"
#include "report/markup.h"
#include "report/page_assets.h"
#include "report/plots.h"
#include "report/row_view.h"
#include "store/metadata.h"

namespace tokenmill {
namespace {

constexpr std::uint64_t kSampleRows = 40;
constexpr std::size_t kSampleTokens = 1200;
constexpr std::size_t kNotebookTokens = 20'000;
constexpr std::size_t kTableTokens = 10;

std::string fact_list(const std::vector<Fact>& facts) {
  std::string html = "<dl>";
  for (const auto& [label, text] : facts) html += element("dt", label) + element("dd", text);
  return html + "</dl>";
}

std::string truncation_table(const Statistics& statistics) {
  std::vector<Cells> rows{{"length", "rows cut", "share of rows", "share of tokens lost"}};
  for (const LengthCounts::Truncated& cut : statistics.lengths.truncations()) {
    rows.push_back({with_commas(cut.limit), with_commas(cut.rows), percent(cut.rows, statistics.rows),
                    percent(cut.tokens, statistics.tokens)});
  }
  return table(rows);
}

std::string token_table(const Inspection& inspection) {
  std::vector<Cells> rows{{"id", "count", "share"}};
  for (const TokenId id : inspection.ids_by_frequency()) {
    if (rows.size() > kTableTokens) break;
    const std::uint64_t count = inspection.statistics.token_counts[id];
    rows.push_back({inspection.inspected.describe(id), with_commas(count),
                    percent(count, inspection.statistics.tokens)});
  }
  return table(rows);
}

std::string record_counts_table(const RecordCounts& record_counts) {
  std::vector<Cells> rows{
      {"fate", "records", "share", "the first"},
      {"kept", with_commas(record_counts.kept), percent(record_counts.kept, record_counts.read()), ""}};
  for (const auto& [reason, dropped] : record_counts.dropped) {
    rows.push_back({"dropped: " + printable(reason), with_commas(dropped.count),
                    percent(dropped.count, record_counts.read()), printable(dropped.first)});
  }
  return table(rows);
}

std::string row_markup(const RowView& view) {
  std::string html = fact_list(view.facts);
  html += fmt::format("<div class=\"tokens{}\">", view.has_labels ? " labelled" : "");
  for (std::size_t at = 0; at < view.pieces.size(); ++at) {
    const RowView::Piece& piece = view.pieces[at];
    if (at == view.gap_at) html += note("... " + count_of(view.left_out, "token") + " left out ...");
    const std::string classes =
        std::string(piece.is_special ? "special " : "") + (piece.is_trained ? "trained" : "");
    html += fmt::format("<span{} data-ids=\"{}\">{}</span>{}",
                        classes.empty() ? "" : " class=\"" + classes + '"', fmt::join(piece.ids, " "),
                        escape_markup(printable(piece.text)), piece.text.ends_with('\n') ? "\n" : "");
  }
  return html + "</div>" + (view.has_labels ? note("Trained tokens are underlined.") : "");
}

/// Rows at even distances, and those that the warnings name.
std::string row_browser(const Inspection& inspection) {
  std::set<std::uint64_t> rows;
  for (std::uint64_t i = 0; i < kSampleRows; ++i)
    rows.insert((inspection.statistics.rows - 1) * i / (kSampleRows - 1));
  for (const Warning& warning : inspection.warnings) {
    if (warning.row) rows.insert(*warning.row);
  }
  std::string options;
  std::string articles;
  for (const std::uint64_t row : rows) {
    options += fmt::format("<option value=\"{0}\">row {0}</option>", row);
    articles += "<article>" + row_markup(RowView(inspection.inspected, row, kSampleTokens)) + "</article>\n";
  }
  return R"(<nav id="rows"><button id="previous">Previous</button><select aria-label="Row">)" + options +
         R"(</select><button id="next">Next</button></nav>)" + articles;
}

std::string title_of(const InspectedColumn& inspected) {
  return printable(inspected.dataset.path().string());
}

std::string overview(const Inspection& inspection, bool links_rows) {
  std::string html = element("h1", title_of(inspection.inspected));
  if (const std::uint64_t all = inspection.inspected.dataset.size(); inspection.statistics.rows < all) {
    html += note(fmt::format("The figures are of the first {} of {}; inspect() reads them all.",
                             with_commas(inspection.statistics.rows), count_of(all, "row")));
  }
  for (const Warning& warning : inspection.warnings) {
    html += "<p class=\"warning\">" + escape_markup(warning.message);
    if (warning.row) {
      html += links_rows ? fmt::format(R"( (<a href="#rows" data-row="{0}">see row {0}</a>))", *warning.row)
                         : fmt::format(" (see row {})", *warning.row);
    }
    html += "</p>";
  }
  html += side_by_side(section("Contents", fact_list(inspection.contents())) +
                       section("How it was built", fact_list(inspection.provenance())));
  if (inspection.statistics.tokens == 0) return html;
  return html + side_by_side(section("Rows by length", length_plot(inspection)) +
                             section("Token frequencies", frequency_plot(inspection)));
}

/// The last two classes keep a notebook from taking dollar signs for mathematics.
std::string styled(const std::string& body) {
  return fmt::format("<style>{}</style><div class=\"tokenmill tex2jax_ignore mathjax_ignore\">{}</div>",
                     kPageStyle, body);
}

}  // namespace

std::string html_page(const Inspection& inspection) {
  const bool has_rows = inspection.statistics.rows != 0;
  std::string body = overview(inspection, true);
  if (const std::string funnel = funnel_markup(manifest_of(inspection.inspected.dataset)); !funnel.empty())
    body += section("History", funnel);
  if (has_rows) {
    body += side_by_side(section("What a length limit would cut", truncation_table(inspection.statistics)) +
                         section("The most frequent tokens", token_table(inspection)));
  }
  if (inspection.record_counts)
    body += section("What became of the records", record_counts_table(*inspection.record_counts));
  if (has_rows) body += section("Sample rows", row_browser(inspection));
  // Should escaping ever fail, the policy still lets nothing load, and no script run but this one.
  const std::string nonce = hash128(body);
  return fmt::format(
      "<!doctype html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
      "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'; "
      "script-src 'nonce-{}'\">\n<meta name=\"viewport\" content=\"width=device-width, "
      "initial-scale=1\">\n{}</head>\n"
      "<body style=\"background: #f1f3f7\">{}{}</body></html>\n",
      nonce, element("title", title_of(inspection.inspected)), styled(body),
      has_rows ? fmt::format("<script nonce=\"{}\">{}</script>", nonce, kPageScript) : "");
}

std::string html_fragment(const Inspection& inspection) {
  if (inspection.statistics.rows == 0) return styled(overview(inspection, false));
  return styled(overview(inspection, false) +
                section("Row 0", row_markup(RowView(inspection.inspected, 0, kSampleTokens / 4))));
}

std::string html_fragment(const InspectedColumn& inspected, std::uint64_t row) {
  return styled(element("h2", fmt::format("Row {} of {}", row, title_of(inspected))) +
                row_markup(RowView(inspected, row, kNotebookTokens)));
}

}  // namespace tokenmill
