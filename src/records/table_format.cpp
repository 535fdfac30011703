#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "records/table_dialect.h"
#include "records/table_header.h"

namespace tokenmill {
namespace {

class TableParser final : public RecordParser {
 public:
  TableParser(const TableHeader& header, const ReadOptions& options)
      : options_(options), dialect_(header.dialect), names_(header.names), titles_(header.rows_above) {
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
      try {
        if (further_lines != 0 && options_.format != InputFormat::tsv_quoted && looks_like_rows(text)) {
          throw BadRecord(
              "invalid_row",
              fmt::format("a quoted cell takes {} lines that each look like a row", further_lines + 1),
              "Pass ‹--input-format tsv-unquoted› if they are rows, ‹--input-format tsv-quoted› if not");
        }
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
  /// Whether each line of a quoted TSV cell has as many tabs as a row. In a file without quoting, two stray
  /// quotes make one legal cell of all the rows between them.
  bool looks_like_rows(std::string_view text) const {
    if (dialect_.separator != '\t') return false;
    for (std::size_t at = 0; at < text.size();) {
      const std::string_view line = text.substr(at, text.find('\n', at) - at);
      if (static_cast<std::size_t>(std::ranges::count(line, '\t')) + 1 != names_.size()) return false;
      at += line.size() + 1;
    }
    return true;
  }

  /// After a broken quote, the ends of rows are unknown, so each line that it swallowed counts as a bad
  /// record.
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

TextFormat table_format(InputStream& stream, const TableHeader& header, const ReadOptions& options) {
  auto parser = std::make_shared<TableParser>(header, options);
  // When bad records are skipped, the rows are still read, so that each is counted.
  if (parser->missing() && !header.is_absent && !options.skip_bad)
    return {nullptr, nullptr, header.line, parser->missing()};
  stream.skip(header.end);
  return {row_framer(header.dialect), std::move(parser), header.next_line};
}

}  // namespace tokenmill
