#include <fmt/format.h>

#include <algorithm>

#include "base/printable.h"
#include "base/text.h"
#include "records/table_dialect.h"

namespace tokenmill {
namespace {

constexpr std::size_t kSample = std::size_t{1} << 20;
constexpr std::size_t kMostTitleRows = 20;

bool is_blank(std::string_view cell) { return trim(cell).empty(); }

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
  /// Rows of text above it.
  std::size_t titles = 0;
  /// Whether it names a field.
  bool matches = false;
};

/// The first row that names a field, if what is above it looks like a title; or else the widest first row.
Header find_header(std::string_view sample, const Dialect& dialect, std::span<const Field> fields) {
  Header header{dialect, {}};
  std::size_t titles = 0;
  std::size_t widest = 0;
  bool after_gap = false;
  each_row(sample, 0, dialect, [&](Row row) {
    const std::size_t filled = row.filled();
    if (filled == 0 && !row.malformed) return after_gap = true;
    const auto is_named = [&](const Field& field) {
      return find_column(row.cells, field.name) != row.cells.size();
    };
    const bool could_be_header = titles == 0 || after_gap || filled > widest;
    const bool matches = could_be_header && std::ranges::any_of(fields, is_named);
    if (matches || titles == 0 || (widest <= 1 && filled > 1))
      header = {dialect, std::move(row), titles, matches};
    widest = std::max(widest, filled);
    after_gap = false;
    return !matches && ++titles < kMostTitleRows;
  });
  return header;
}

Header choose_header(std::string_view sample, std::string_view separators, bool quoted,
                     std::span<const Field> fields) {
  const auto rank = [](const Header& header) {
    return std::tuple(header.matches, header.matches ? -static_cast<int>(header.titles) : 0,
                      header.row.cells.size());
  };
  std::optional<Header> best;
  for (const char separator : separators) {
    Header header = find_header(sample, {separator, quoted, true}, fields);
    if (!best || rank(header) > rank(*best)) best = std::move(header);
  }
  const std::string_view text = sample.substr(best->row.begin, best->row.next - best->row.begin);
  Dialect& dialect = best->dialect;
  const std::size_t first = text.find(dialect.separator);
  dialect.spaced = first != text.npos && text.substr(first + 1).starts_with(' ');
  if (best->row.cells.size() == 1) dialect.separator = '\n';
  return std::move(*best);
}

/// Tab-separated files come with CSV's quoting or with none. A quote that breaks the rules shows which.
bool breaks_quoting(std::string_view sample, const Header& header) {
  bool broken = false;
  each_row(sample, header.row.next, header.dialect,
           [&](const Row& row) { return !(broken = row.malformed); });
  return broken;
}

class TableParser final : public RecordParser {
 public:
  TableParser(Header header, const ReadOptions& options)
      : options_(options),
        dialect_(header.dialect),
        names_(std::move(header.row.cells)),
        titles_(header.titles) {
    while (!names_.empty() && is_blank(names_.back())) names_.pop_back();
    for (const Field& field : options.fields) {
      columns_.push_back(find_column(names_, field.name));
      if (columns_.back() == names_.size() && field.required && !missing_)
        missing_ = missing_field(field, names_);
    }
    others_ = other_columns(names_, columns_);
  }

  const std::optional<BadRecord>& missing() const { return missing_; }

  void parse(Chunk& chunk, RecordSink& sink) const override {
    std::vector<std::string_view> cells;
    std::vector<Value> values(columns_.size());
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (options_.fields[i].name == kOtherFields) values[i] = {ValueKind::text, others_};
    }
    if (chunk.source && (!chunk.source->slice || chunk.source->slice->begin == 0))
      sink.count("rows_above_header", titles_);
    for_each_frame(chunk, options_, sink, [&](std::span<char> row, std::uint64_t line) {
      const bool starts_quoted = !row.empty() && row[0] == '"';
      const std::string_view text(row.data(), row.size());
      const std::uint64_t further_lines = simd::count_newlines(text) - (text.ends_with('\n') ? 1 : 0);
      if (further_lines != 0 && looks_like_rows(text)) sink.count("rows_that_may_be_several", 1);
      try {
        split_row(row, dialect_, cells);
      } catch (const BadRecord& fault) {
        return reject_lines(line, further_lines, fault, sink);
      }
      // A lone "" is how writers tell an empty cell from an empty row.
      if (std::ranges::all_of(cells, is_blank) && !(starts_quoted && names_.size() == 1)) return;
      if (missing_) throw BadRecord(*missing_);
      while (cells.size() > names_.size() && is_blank(cells.back())) cells.pop_back();
      if (cells.size() != names_.size()) {
        throw BadRecord("invalid_row",
                        fmt::format("the row has {}, but the header has {}", count_of(cells.size(), "cell"),
                                    names_.size()),
                        "Quote the cells that hold a separator or a line break");
      }
      if (names_.size() > 1 && std::ranges::equal(cells, names_)) return sink.count("repeated_headers", 1);
      for (std::size_t i = 0; i < values.size(); ++i) {
        if (columns_[i] < cells.size()) values[i] = {ValueKind::text, cells[columns_[i]]};
      }
      sink.accept({line, values});
    });
  }

 private:
  /// Two stray quotes in a file without quoting make one legal cell of all the rows between them.
  bool looks_like_rows(std::string_view text) const {
    if (dialect_.separator != '\t') return false;
    for (std::size_t at = 0; at < text.size();) {
      const std::string_view line = text.substr(at, text.find('\n', at) - at);
      if (static_cast<std::size_t>(std::ranges::count(line, '\t')) + 1 != names_.size()) return false;
      at += line.size() + 1;
    }
    return true;
  }

  /// After a broken quote, nothing tells where rows end, so each line that it took counts as a lost one.
  static void reject_lines(std::uint64_t line, std::uint64_t further_lines, const BadRecord& fault,
                           RecordSink& sink) {
    sink.reject(line, fault);
    const BadRecord taken("invalid_row", fmt::format("a broken quote in line {} took this line", line));
    for (std::uint64_t i = 1; i <= further_lines; ++i) sink.reject(line + i, taken);
  }

  const ReadOptions& options_;
  Dialect dialect_;
  std::vector<std::string> names_;
  std::size_t titles_;
  /// For each field, its position in names_.
  std::vector<std::size_t> columns_;
  std::string others_;
  std::optional<BadRecord> missing_;
};

}  // namespace

TextFormat table_format(InputStream& stream, InputFormat format, const ReadOptions& options) {
  if (options.separator.size() > 1) {
    throw std::invalid_argument("a table's separator must be one ASCII character, not " +
                                quote(options.separator));
  }
  std::string separators = format == InputFormat::csv ? ",;\t|" : "\t,;|";
  std::uint64_t line = 1;
  // Excel's way to name the separator.
  if (const std::string_view head = stream.peek(8).substr(0, 8);
      head.starts_with("sep=") && head.find_first_of("\r\n") == 5 && head.find('\n') != head.npos) {
    separators = head[4];
    stream.skip(head.find('\n') + 1);
    ++line;
  }
  if (!options.separator.empty()) separators = options.separator;

  const std::string_view sample = stream.peek(kSample).substr(0, kSample);
  Header header = choose_header(sample, separators, format != InputFormat::tsv_unquoted, options.fields);
  const bool tabs =
      header.dialect.separator == '\t' || (header.dialect.separator == '\n' && format != InputFormat::csv);
  if (tabs && breaks_quoting(sample, header)) header.dialect.quoted = false;

  const std::uint64_t header_line = line + simd::count_newlines(sample.substr(0, header.row.begin));
  const std::size_t size = header.row.next;
  line += simd::count_newlines(sample.substr(0, size));
  std::unique_ptr<Framer> framer = row_framer(header.dialect);
  auto parser = std::make_shared<TableParser>(std::move(header), options);
  // When bad records are skipped, the rows are still read, so that each is counted.
  if (parser->missing() && size != 0 && !options.skip_bad)
    return {nullptr, nullptr, header_line, parser->missing()};
  stream.skip(size);
  return {std::move(framer), std::move(parser), line};
}

}  // namespace tokenmill
