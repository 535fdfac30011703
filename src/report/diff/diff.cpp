#include "report/diff/diff.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/printable.h"
#include "base/utf8.h"
#include "store/metadata.h"
#include "store/remote/url.h"
#include "tokenizer/engine.h"

namespace tokenmill::diff {
namespace {

constexpr std::size_t kChangesShown = 5;
constexpr std::size_t kTokensAround = 10;
constexpr std::size_t kBytesAround = 40;
constexpr std::array<const char*, 2> kSideKeys{"a", "b"};

class Reporter {
 public:
  Reporter(const Comparison& comparison, const std::optional<Tokenizer>& given) : comparison_(comparison) {
    if (comparison.differing_rows == 0) return;
    for (const std::size_t side : {0, 1}) {
      const Side& one = comparison.sides[side];
      tokenizers_[side] =
          one.dataset && manifest_of(*one.dataset).tokenizer ? one.dataset->tokenizer() : given;
    }
    for (const std::size_t side : {0, 1}) {
      if (!tokenizers_[side]) tokenizers_[side] = tokenizers_[1 - side];
    }
  }

  Json report() const {
    Json json = Json::object({{"equal", comparison_.is_equal()}});
    for (const std::size_t side : {0, 1}) {
      const std::uint64_t lone = comparison_.lone_rows[side];
      json.set(
          kSideKeys[side],
          Json::object({{"path", utf8::replace_invalid(comparison_.sides[side].rows->name())},
                        {"rows", comparison_.sides[side].rows->size()},
                        {"lone_rows", lone},
                        {"first_lone", lone == 0 ? Json() : place(side, comparison_.first_lone[side])}}));
    }
    json.set("paired_by", comparison_.is_by_origin ? "origin" : "position");
    json.set("paired_rows", comparison_.paired_rows);
    json.set("differing_rows", comparison_.differing_rows);
    Json columns = Json::object();
    for (const ComparedColumn& column : comparison_.columns) columns.set(column.name, column.differing_rows);
    json.set("columns", std::move(columns));
    json.set("mismatches", Json::Array(comparison_.mismatches.begin(), comparison_.mismatches.end()));
    json.set("notes", Json::Array(comparison_.notes.begin(), comparison_.notes.end()));
    json.set("commonest", commonest());
    json.set("commonest_is_exact", comparison_.tally.is_exact());
    json.set("first", comparison_.first_differing ? first(*comparison_.first_differing) : Json());
    return json;
  }

 private:
  using Kind = ComparedColumn::Kind;
  using Stretch = std::span<const std::int64_t>;

  Json place(std::size_t side, std::uint64_t row) const {
    const std::optional<Origin> origin = comparison_.sides[side].origin(row);
    return Json::object({{"row", row},
                         {"file", origin ? Json(origin->file) : Json()},
                         {"line", origin ? Json(origin->line) : Json()}});
  }

  /// Null without a tokenizer. What is no token is written as its number.
  Json text_of(std::size_t side, Kind kind, Stretch values) const {
    if (kind == Kind::text) return utf8::replace_invalid(std::string(values.begin(), values.end()));
    const std::optional<Tokenizer>& tokenizer = tokenizers_[side];
    if (!tokenizer || (kind != Kind::ids && kind != Kind::labels)) return {};
    const Decoder& decoder = tokenizer->engine().decoder();
    std::string text;
    for (const std::int64_t id : values) {
      if (kind == Kind::labels && id < 0) return {};
      const auto token = id >= 0 && id < kIdLimit ? decoder.token(static_cast<TokenId>(id)) : std::nullopt;
      text += token ? decoder.bytes_of(*token, false) : "<" + std::to_string(id) + ">";
    }
    return utf8::replace_invalid(text);
  }

  /// `values` are the first of `size`.
  Json stretch(std::size_t side, Kind kind, Stretch values, std::size_t size) const {
    Json numbers = kind == Kind::text ? Json() : Json::array();
    for (const std::int64_t value : kind == Kind::text ? Stretch() : values) {
      const auto real = std::bit_cast<double>(value);
      numbers.push_back(kind != Kind::reals   ? Json(value)
                        : std::isfinite(real) ? Json(real)
                                              : Json(std::to_string(real)));
    }
    return Json::object(
        {{"size", size}, {"values", std::move(numbers)}, {"text", text_of(side, kind, values)}});
  }

  Json commonest() const {
    Json all = Json::array();
    for (const Change& change : comparison_.tally.commonest(kChangesShown)) {
      const ComparedColumn& column = comparison_.columns[change.column];
      Json json =
          Json::object({{"column", column.name}, {"rows", change.rows}, {"first_row", change.first_row}});
      for (const std::size_t side : {0, 1})
        json.set(kSideKeys[side], stretch(side, column.kind, change.values[side], change.sizes[side]));
      all.push_back(std::move(json));
    }
    return all;
  }

  /// The text before, at and after an edit.
  Json context(std::size_t side, Kind kind, Stretch values, const Edit& edit) const {
    const std::size_t around = kind == Kind::text ? kBytesAround : kTokensAround;
    const auto whole = [&](std::size_t at) {
      while (kind == Kind::text && at < values.size() && continues_character(values[at])) ++at;
      return std::min(at, values.size());
    };
    const std::size_t begin = edit.at[side];
    const std::size_t end = whole(begin + std::min(edit.size[side], Change::kMaxValues));
    const std::size_t bounds[] = {whole(begin - std::min(begin, around)), begin, end,
                                  end < begin + edit.size[side] ? end : whole(end + around)};
    Json parts = Json::array();
    for (std::size_t i = 0; i < 3; ++i)
      parts.push_back(text_of(side, kind, values.subspan(bounds[i], bounds[i + 1] - bounds[i])));
    return std::ranges::all_of(parts.as_array(), &Json::is_string) ? parts : Json();
  }

  Json first(std::array<std::uint64_t, 2> rows) const {
    Json columns = Json::array();
    for (std::size_t i = 0; i < comparison_.columns.size(); ++i) {
      std::array<Values, 2> cells;
      const std::vector<Edit> edits = comparison_.edits_in(i, rows, cells);
      if (edits.empty() || comparison_.follows_other_tokens(i, rows)) continue;
      const Edit& edit = edits.front();
      const ComparedColumn& column = comparison_.columns[i];
      // A label or a weight is shown among the tokens that it belongs to.
      const std::size_t shown = column.tokens.value_or(i);
      std::array<Values, 2> shown_cells;
      comparison_.edits_in(shown, rows, shown_cells);
      Json json = Json::object({{"column", column.name}, {"position", edit.at[0]}});
      for (const std::size_t side : {0, 1}) {
        const Stretch values =
            Stretch(cells[side]).subspan(edit.at[side], std::min(edit.size[side], Change::kMaxValues));
        Json one = stretch(side, column.kind, values, edit.size[side]);
        one.set("context", context(side, comparison_.columns[shown].kind, shown_cells[side], edit));
        json.set(kSideKeys[side], std::move(one));
      }
      columns.push_back(std::move(json));
    }
    return Json::object(
        {{"a", place(0, rows[0])}, {"b", place(1, rows[1])}, {"columns", std::move(columns)}});
  }

  const Comparison& comparison_;
  std::array<std::optional<Tokenizer>, 2> tokenizers_;
};

}  // namespace

Json compare(const DatasetName& one, const DatasetName& other, const Options& options) {
  const std::array all{Side::open(one), Side::open(other)};
  if (all[0][0].split.empty() != all[1][0].split.empty()) {
    throw std::invalid_argument(
        printable(shown_location(std::get<std::string>(all[0][0].split.empty() ? other : one))) +
        " is a folder of splits, and the other is not; name one of its splits");
  }
  Json splits = Json::object();
  Json mismatches = Json::array();
  bool is_equal = true;
  for (const std::size_t side : {0, 1}) {
    for (const Side& split : all[side]) {
      const auto partner = std::ranges::find(all[1 - side], split.split, &Side::split);
      if (partner == all[1 - side].end()) {
        mismatches.push_back(std::string("only ") + kSideNames[side] + " has the split " +
                             quote(split.split));
        is_equal = false;
      } else if (side == 0) {
        const Comparison comparison({split, *partner}, options);
        Json report = Reporter(comparison, options.tokenizer).report();
        if (split.split.empty()) return report;
        is_equal = is_equal && comparison.is_equal();
        splits.set(utf8::replace_invalid(split.split), std::move(report));
      }
    }
  }
  return Json::object(
      {{"equal", is_equal}, {"mismatches", std::move(mismatches)}, {"splits", std::move(splits)}});
}

}  // namespace tokenmill::diff
