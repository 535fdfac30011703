#include "report/row_view.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "base/printable.h"
#include "base/text.h"
#include "base/utf8.h"
#include "store/row_text.h"

namespace tokenmill {
namespace {

constexpr std::size_t kLongestValue = 200;
constexpr std::size_t kMinFoldedRun = 8;
constexpr std::string_view kBar = "│";
constexpr std::string_view kOpen = "⟦";
constexpr std::string_view kClose = "⟧";

bool ends_inside_character(std::string_view text) {
  std::size_t start = text.size();
  while (start > 0 && utf8::is_continuation(text[start - 1])) --start;
  if (start == 0) return false;
  const auto lead = static_cast<unsigned char>(text[--start]);
  return text.size() - start < (lead >= 0xF0 ? 4U : lead >= 0xE0 ? 3U : lead >= 0xC2 ? 2U : 0U);
}

std::string describe_cell(const Column& column, const Cell& cell) {
  if (column.layout == ColumnLayout::text) return quote(cell.bytes(), kLongestValue);
  std::string json;
  append_cell_json(column, cell, json);
  return printable(json.substr(0, kLongestValue)) + (json.size() > kLongestValue ? "..." : "");
}

/// The marks are escaped too, so that text cannot pass itself off as trained.
std::string escape(std::string_view bytes) {
  std::string text = printable(bytes);
  for (const std::string_view mark : {kBar, kOpen, kClose}) {
    for (std::size_t at = 0; (at = text.find(mark, at)) != std::string::npos;) {
      text.replace(at, mark.size(),
                   fmt::format("\\u{:04x}", static_cast<unsigned>(utf8::decode(mark.data()).value)));
    }
  }
  return text;
}

/// How often the special token at this place stands in a row, as an image's does hundreds of times.
std::size_t special_run(const RowView& view, std::size_t at) {
  const std::span rest = std::span(view.pieces).subspan(at);
  const auto differs = [&](const RowView::Piece& piece) {
    return !piece.is_special || piece.ids != rest[0].ids || piece.is_trained != rest[0].is_trained;
  };
  return std::ranges::find_if(rest, differs) - rest.begin();
}

/// Black on a light background reads on any terminal theme.
std::string_view style_of(const RowView& view, std::size_t at) {
  constexpr std::string_view kShades[] = {"38;5;16;48;5;153", "38;5;16;48;5;194", "38;5;16;48;5;230",
                                          "38;5;16;48;5;225"};
  const RowView::Piece& piece = view.pieces[at];
  if (piece.is_special) return "1;38;5;231;48;5;61";
  if (view.has_labels && !piece.is_trained) return at % 2 == 0 ? "38;5;238;48;5;254" : "38;5;238;48;5;251";
  return kShades[at % std::size(kShades)];
}

}  // namespace

RowView::RowView(const InspectedColumn& inspected, std::uint64_t number, std::size_t max_tokens)
    : row(number), origin(inspected.dataset.origin(number)), has_labels(inspected.labels.has_value()) {
  std::vector<std::int64_t> ids, labels;
  inspected.read(row, inspected.column, ids);
  if (has_labels) inspected.read(row, *inspected.labels, labels);

  if (origin) facts.emplace_back("origin", fmt::format("{}:{}", printable(origin->file), origin->line));
  const auto trained = labels.size() - std::ranges::count(labels, kIgnoreIndex);
  facts.emplace_back("tokens",
                     with_commas(ids.size()) + (has_labels ? ", " + with_commas(trained) + " trained" : ""));
  const std::vector<Column>& columns = inspected.dataset.columns();
  for (std::size_t i = 0; i < columns.size(); ++i) {
    if (columns[i].layout == ColumnLayout::ragged) continue;
    facts.emplace_back(printable(columns[i].name), describe_cell(columns[i], inspected.dataset.cell(row, i)));
  }

  left_out = ids.size() - std::min(ids.size(), max_tokens);
  for (std::size_t at = 0; at < ids.size(); ++at) {
    if (left_out != 0 && at == max_tokens / 4 * 3) {
      gap_at = pieces.size();
      at += left_out;
    }
    const std::optional<std::string> bytes = inspected.bytes_of(ids[at], at == 0);
    const bool is_trained = has_labels && labels[at] != kIgnoreIndex;
    const bool continues = bytes && !bytes->empty() && utf8::is_continuation(bytes->front()) &&
                           !pieces.empty() && pieces.size() != gap_at &&
                           pieces.back().is_trained == is_trained &&
                           ends_inside_character(pieces.back().text);
    if (!continues)
      pieces.push_back(
          {"", {}, inspected.is_special(ids[at]) || (inspected.tokenizer && !bytes), is_trained});
    pieces.back().text += bytes.value_or(fmt::format(" {} ", ids[at]));
    pieces.back().ids.push_back(ids[at]);
  }
}

Json to_json(const RowView& view) {
  Json::Array pieces;
  for (const RowView::Piece& piece : view.pieces) {
    Json& json = pieces.emplace_back(Json::object({{"ids", Json::Array(piece.ids.begin(), piece.ids.end())},
                                                   {"text", utf8::replace_invalid(piece.text)},
                                                   {"special", piece.is_special}}));
    if (view.has_labels) json.set("trained", piece.is_trained);
  }
  Json origin;
  if (view.origin)
    origin = Json::object({{"file", utf8::replace_invalid(view.origin->file)}, {"line", view.origin->line}});
  return Json::object({{"row", view.row}, {"origin", origin}, {"tokens", std::move(pieces)}});
}

std::string to_text(const RowView& view, bool colour) {
  std::string text = fmt::format("{:10} {}\n", "row", view.row);
  for (const auto& [label, value] : view.facts) text += fmt::format("{:10} {}\n", label, value);
  if (view.has_labels) text += fmt::format("{:10} {}trained{}\n", "marks", kOpen, kClose);
  text += '\n';
  for (std::size_t at = 0; at < view.pieces.size(); ++at) {
    const RowView::Piece& piece = view.pieces[at];
    if (piece.is_trained && (at == 0 || !view.pieces[at - 1].is_trained)) text += kOpen;
    std::string shown = escape(piece.text);
    if (const std::size_t run = special_run(view, at); run >= kMinFoldedRun) {
      shown += " ×" + with_commas(run);
      at += run - 1;
    }
    const bool is_last = at + 1 == view.pieces.size();
    text += colour ? fmt::format("\x1B[{}m{}\x1B[0m", style_of(view, at), shown) : shown;
    if (piece.is_trained && (is_last || !view.pieces[at + 1].is_trained)) text += kClose;
    if (is_last || piece.text.ends_with('\n')) {
      text += '\n';
    } else if (!colour) {
      text += kBar;
    }
  }
  return text;
}

}  // namespace tokenmill
