#include "records/parquet/page_parser.h"

#include <algorithm>

#include "records/arrow_rows.h"

namespace tokenmill::parquet {

std::optional<Selection> select_columns(const Footer& footer, std::span<const Field> fields) {
  const std::vector<std::string>& names = footer.names();
  Selection selection;
  std::vector<std::size_t>& columns = selection.columns;
  for (const Field& field : fields) {
    const auto [column, path] = find_place(names, field.name);
    if (column == names.size() ? field.required : !path.empty() || !footer.type_of(column))
      return std::nullopt;
    if (column != names.size() && std::ranges::count(columns, column) == 0) columns.push_back(column);
    selection.places.push_back(column);
  }
  if (columns.empty()) return std::nullopt;
  std::ranges::sort(columns);
  for (std::size_t& place : selection.places)
    place = static_cast<std::size_t>(std::ranges::find(columns, place) - columns.begin());
  selection.others = other_columns(names, columns);
  return selection;
}

void PageParser::parse(Chunk& /*chunk*/, RecordSink& sink) const {
  const std::vector<Field>& fields = options_.fields;
  std::vector<Value> values(fields.size());
  std::vector<std::string> storage(fields.size());
  // For each field, the page that has the row.
  std::vector<std::size_t> pages(fields.size());
  for (std::uint64_t row = first_row_; row < end_row_; ++row) {
    for (std::size_t i = 0; i < fields.size(); ++i) {
      if (const std::size_t place = selection_->places[i]; place < columns_.size()) {
        if (columns_[place][pages[i]]->end_row() == row) ++pages[i];
        values[i] = columns_[place][pages[i]]->value_at(row, storage[i]);
      } else {
        values[i] = fields[i].name == kOtherFields ? Value{ValueKind::text, selection_->others} : Value{};
      }
    }
    pass_row(row + 1, values, storage, options_, sink);
  }
}

}  // namespace tokenmill::parquet
