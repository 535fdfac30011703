#include "records/table_header.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <stdexcept>
#include <tuple>

#include "base/printable.h"
#include "simd/byte_search.h"

namespace tokenmill {
namespace {

constexpr std::size_t kSample = std::size_t{1} << 20;
constexpr std::size_t kMaxTitleRows = 20;

struct Row {
  std::vector<std::string> cells;
  std::size_t begin = 0;
  std::size_t next = 0;
  bool malformed = false;

  std::size_t filled() const {
    return cells.size() - static_cast<std::size_t>(std::ranges::count_if(cells, is_blank));
  }
};

/// Calls `visit` with the sample's whole rows until it returns false.
template <typename Visit>
void each_row(std::string_view sample, std::size_t at, const Dialect& dialect, Visit visit) {
  const std::unique_ptr<Framer> framer = row_framer(dialect);
  std::vector<std::string_view> cells;
  while (const auto frame = framer->next(sample.substr(at), sample.size() < kSample)) {
    Row row{{}, at, at + frame->next};
    try {
      std::string text(sample.substr(at, frame->end));
      split_row(text, dialect, cells);
      row.cells.assign(cells.begin(), cells.end());
    } catch (const BadRecord&) {
      row.malformed = true;
    }
    at = row.next;
    if (!visit(std::move(row))) return;
  }
}

struct Header {
  Dialect dialect;
  Row row;
  /// The count of rows with text above this one.
  std::size_t titles = 0;
  /// Whether a cell names a wanted field.
  bool matches = false;
};

/// The first row that names a wanted field, if the rows above it look like a title: they are narrower, or an
/// empty row follows them. Failing that, the first row with several cells, or the very first.
Header find_header(std::string_view sample, std::size_t start, const Dialect& dialect,
                   const ReadOptions& options) {
  Header header{dialect, {}};
  std::size_t titles = 0;
  std::size_t widest = 0;
  bool after_gap = false;
  each_row(sample, start, dialect, [&](Row row) {
    const std::size_t filled = row.filled();
    if (filled == 0 && !row.malformed) return after_gap = true;
    const auto is_named = [&](const Field& field) {
      return find_column(row.cells, field.name) != row.cells.size();
    };
    const bool could_be_header = titles == 0 || after_gap || filled > widest;
    const bool matches = could_be_header && std::ranges::any_of(options.fields, is_named);
    if (matches || titles == 0 || (widest <= 1 && filled > 1))
      header = {dialect, std::move(row), titles, matches};
    widest = std::max(widest, filled);
    after_gap = false;
    return !matches && !options.header_line && ++titles < kMaxTitleRows;
  });
  return header;
}

/// Tries each separator. The best gives a header that names a wanted field, lies highest, and has the most
/// cells.
Header choose_header(std::string_view sample, std::size_t start, std::string_view separators, bool quoted,
                     const ReadOptions& options) {
  const auto rank = [](const Header& header) {
    return std::tuple(header.matches, header.matches ? -static_cast<int>(header.titles) : 0,
                      header.row.cells.size());
  };
  std::optional<Header> best;
  for (const char separator : separators) {
    Header header =
        find_header(sample, start, {separator, quoted, options.skip_initial_space.value_or(true)}, options);
    if (!best || rank(header) > rank(*best)) best = std::move(header);
  }
  const std::string_view text = sample.substr(best->row.begin, best->row.next - best->row.begin);
  Dialect& dialect = best->dialect;
  const std::size_t first = text.find(dialect.separator);
  dialect.spaced =
      options.skip_initial_space.value_or(first != text.npos && text.substr(first + 1).starts_with(' '));
  if (best->row.cells.size() == 1) dialect.separator = '\n';
  return std::move(*best);
}

/// Tab-separated files come with CSV's quoting or with none. A quote that breaks the rules shows which.
bool breaks_quoting(std::string_view sample, std::size_t start, const Dialect& dialect) {
  bool broken = false;
  each_row(sample, start, dialect, [&](const Row& row) {
    // Spark quotes cells, but escapes with a backslash. Read without quoting, they would keep both.
    broken = row.malformed && sample.substr(row.begin, row.next - row.begin).find("\\\"") == sample.npos;
    return !row.malformed;
  });
  return broken;
}

}  // namespace

TableHeader detect_table_header(InputStream& stream, InputFormat format, const ReadOptions& options) {
  if (options.separator.size() > 1) {
    throw std::invalid_argument("a table's separator must be one ASCII character, not " +
                                quote(options.separator));
  }
  const std::string_view head = stream.peek(kSample).substr(0, kSample);
  const auto line_at = [&](std::size_t offset) { return 1 + simd::count_newlines(head.substr(0, offset)); };
  std::string separators = format == InputFormat::csv ? ",;\t|" : "\t,;|";
  std::size_t start = 0;
  // Excel names the separator in a first line such as "sep=;".
  if (head.starts_with("sep=") && head.find_first_of("\r\n") == 5 && head.find('\n') < 8) {
    separators = head[4];
    start = head.find('\n') + 1;
  }
  if (!options.separator.empty()) separators = options.separator;

  // Lines above a header that the user has named are not parsed, since they need not be rows.
  std::size_t lines_above = 0;
  for (std::uint64_t line = line_at(start); line < options.header_line.value_or(0); ++line) {
    const std::size_t end = std::min(head.find('\n', start), head.size());
    lines_above += is_blank(head.substr(start, end - start)) ? 0 : 1;
    start = std::min(end + 1, head.size());
    if (start == head.size()) break;
  }

  Header header = choose_header(head, start, separators, format != InputFormat::tsv_unquoted, options);
  const bool is_absent = header.row.next == 0;
  if (options.header_line && !head.empty() &&
      (is_absent || line_at(header.row.begin) != *options.header_line)) {
    throw BadRecord("invalid_row", fmt::format("line {} holds no header, or lies past the first megabyte",
                                               *options.header_line));
  }
  const std::size_t end = std::max(start, header.row.next);
  const bool has_tabs =
      header.dialect.separator == '\t' || (header.dialect.separator == '\n' && format != InputFormat::csv);
  if (has_tabs && format != InputFormat::tsv_quoted && breaks_quoting(head, end, header.dialect))
    header.dialect.quoted = false;
  return {header.dialect,
          std::move(header.row.cells),
          lines_above + header.titles,
          line_at(std::max(start, header.row.begin)),
          end,
          line_at(end),
          is_absent};
}

}  // namespace tokenmill
