#include "report/diff/comparison.h"

#include <fmt/format.h>

#include <algorithm>
#include <compare>
#include <map>

#include "base/printable.h"
#include "base/text.h"
#include "io/read_scope.h"
#include "report/diff/snapshot_file.h"
#include "store/dtype.h"
#include "store/metadata.h"

namespace tokenmill::diff {
namespace {

using ColumnKind = ComparedColumn::Kind;

constexpr std::size_t kBytesPerRelease = 32 << 20;
/// What a row costs beside its cells, in the indices and the origins.
constexpr std::size_t kBytesPerRow = 64;

bool holds_text(const Column& column) {
  return column.layout == ColumnLayout::text || column.layout == ColumnLayout::json;
}

std::optional<std::size_t> position_of(const Side& side, std::string_view name) {
  const std::vector<Column>& all = side.rows->columns();
  const auto found = std::ranges::find(all, name, &Column::name);
  return found == all.end() ? std::nullopt : std::optional<std::size_t>(found - all.begin());
}

ColumnKind kind_of(const Column& one, const Column& other, ColumnRole role) {
  if (holds_text(one)) return ColumnKind::text;
  if (!holds_ids(one.dtype, 1) || !holds_ids(other.dtype, 1)) return ColumnKind::reals;
  if (one.layout != ColumnLayout::ragged) return ColumnKind::integers;
  if (is_ids(role)) return ColumnKind::ids;
  return is_labels(role) ? ColumnKind::labels : ColumnKind::integers;
}

/// Puts a dataset's rows in the order of its inputs.
class OriginOrder {
 public:
  explicit OriginOrder(const Side& side) : side_(side) {
    if (!side.dataset || !manifest_of(*side.dataset).has_origins()) return;
    for_each_source(*side.dataset, [this](const Source& source) {
      if (ranks_.emplace(source.name, ranks_.size()).second)
        inputs.emplace_back(std::filesystem::path(source.name).filename());
    });
  }

  std::pair<std::size_t, std::uint64_t> operator()(std::uint64_t row) const {
    const Origin origin = side_.origin(row).value_or(Origin());
    const auto rank = ranks_.find(origin.file);
    return {rank == ranks_.end() ? 0 : rank->second, origin.line};
  }

  /// Their names without folders. Empty if origins are unknown.
  std::vector<std::string> inputs;

 private:
  const Side& side_;
  std::map<std::string, std::size_t> ranks_;
};

}  // namespace

Comparison::Comparison(std::array<Side, 2> both, const Options& options) : sides(std::move(both)) {
  match_columns(options.columns);
  compare_all(options.poll);
  if (!sides[0].dataset || !sides[1].dataset || lone_rows[0] + lone_rows[1] != 0) return;
  if (const auto row = first_other_boundary(*sides[0].dataset, *sides[1].dataset))
    mismatches.push_back(fmt::format("the rows are grouped into other documents, from row {} on", *row));
}

void Comparison::match_columns(const std::vector<std::string>& chosen) {
  for (const std::string& name : chosen) {
    if (!position_of(sides[0], name) && !position_of(sides[1], name))
      throw std::invalid_argument("neither has a column " + quote(name));
  }
  for (const std::size_t side : {0, 1}) {
    const std::vector<Column>& all = sides[side].rows->columns();
    for (std::size_t i = 0; i < all.size(); ++i) {
      const Column& column = all[i];
      if (!chosen.empty() && std::ranges::count(chosen, column.name) == 0) continue;
      const std::optional<std::size_t> partner = position_of(sides[1 - side], column.name);
      if (!partner) {
        const std::string lack =
            fmt::format("only {} has the column {}", kSideNames[side], quote(column.name));
        const bool is_decoded = !sides[side].dataset && column.name == kSentColumn;
        const bool is_excused = chosen.empty() && i != 0 && (sides[1 - side].is_partial() || is_decoded);
        is_excused ? notes.push_back(lack + ", so it is not compared") : mismatches.push_back(lack);
        continue;
      }
      if (side == 1) continue;
      const Column& other = sides[1].rows->columns()[*partner];
      if (column.layout != other.layout || column.shape != other.shape) {
        mismatches.push_back("the column " + quote(column.name) + " has another layout or shape");
        continue;
      }
      if (column.dtype != other.dtype && sides[0].dataset && sides[1].dataset) {
        notes.push_back(fmt::format("{} is {} in A and {} in B; the values are compared", quote(column.name),
                                    name_of(column.dtype), name_of(other.dtype)));
      }
      ComparedColumn compared{
          column.name, kind_of(column, other, sides[0].rows->manifest().roles[i]), {i, *partner}};
      const auto tokens = std::ranges::find(columns, column.index, &ComparedColumn::name);
      if (tokens != columns.end() && column.index == other.index) compared.tokens = tokens - columns.begin();
      columns.push_back(std::move(compared));
    }
  }
}

void Comparison::compare_all(const std::function<void()>& poll) {
  const std::array sizes{sides[0].rows->size(), sides[1].rows->size()};
  std::vector<OriginOrder> orders;
  if (sizes[0] != sizes[1]) {
    for (const Side& side : sides) orders.emplace_back(side);
    is_by_origin = !orders[0].inputs.empty() && orders[0].inputs == orders[1].inputs;
  }
  std::array<std::uint64_t, 2> rows{};
  const auto pass = [&](std::size_t side, std::uint64_t count) {
    if (lone_rows[side] == 0) first_lone[side] = rows[side];
    lone_rows[side] += count;
    rows[side] += count;
  };
  for (std::size_t bytes = 0; rows[0] < sizes[0] && rows[1] < sizes[1]; bytes += kBytesPerRow) {
    const auto order = is_by_origin ? orders[0](rows[0]) <=> orders[1](rows[1]) : std::strong_ordering::equal;
    if (std::is_eq(order)) {
      const ReadScope scope;
      bytes += compare(rows);
      rows = {rows[0] + 1, rows[1] + 1};
    } else {
      pass(std::is_lt(order) ? 0 : 1, 1);
    }
    if (bytes < kBytesPerRelease) continue;
    bytes = 0;
    for (const Side& side : sides) side.release();
    if (poll) poll();
  }
  for (const std::size_t side : {0, 1}) pass(side, sizes[side] - rows[side]);
}

std::size_t Comparison::compare(std::array<std::uint64_t, 2> rows) {
  std::size_t bytes = 0;
  bool any_differs = false;
  differs_.assign(columns.size(), false);
  for (std::size_t i = 0; i < columns.size(); ++i) {
    const Cell one = cell(0, i, rows[0]);
    const Cell other = cell(1, i, rows[1]);
    bytes += one.bytes().size() + other.bytes().size();
    if (one.dtype == other.dtype && one.bytes() == other.bytes()) continue;
    const std::vector<Edit> edits = edits_in(i, rows, scratch_);
    if (edits.empty()) continue;
    any_differs = differs_[i] = true;
    ++columns[i].differing_rows;
    // Labels that only move with their tokens would repeat each change.
    if (const auto tokens = columns[i].tokens; tokens && differs_[*tokens]) continue;
    for (const Edit& edit : edits) tally.add(rows[0], i, scratch_, edit);
  }
  ++paired_rows;
  if (any_differs && differing_rows++ == 0) first_differing = rows;
  return bytes;
}

Cell Comparison::cell(std::size_t side, std::size_t column, std::uint64_t row) const {
  return sides[side].rows->cell(row, columns[column].positions[side]);
}

std::vector<Edit> Comparison::edits_in(std::size_t column, std::array<std::uint64_t, 2> rows,
                                       std::array<Values, 2>& cells) const {
  const ColumnKind kind = columns[column].kind;
  for (const std::size_t side : {0, 1})
    read_values(cell(side, column, rows[side]), kind == ColumnKind::reals, cells[side]);
  if (cells[0] == cells[1]) return {};
  if (kind == ColumnKind::text) return {find_text_edit(cells[0], cells[1])};
  const bool is_aligned = kind != ColumnKind::ids && cells[0].size() == cells[1].size();
  return is_aligned ? find_runs(cells[0], cells[1]) : find_edits(cells[0], cells[1]);
}

bool Comparison::follows_other_tokens(std::size_t column, std::array<std::uint64_t, 2> rows) const {
  std::array<Values, 2> cells;
  const std::optional<std::size_t> tokens = columns[column].tokens;
  return tokens && !edits_in(*tokens, rows, cells).empty();
}

}  // namespace tokenmill::diff
