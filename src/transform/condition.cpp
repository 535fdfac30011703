#include "transform/condition.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>
#include <stdexcept>
#include <utility>

#include "base/printable.h"
#include "base/require.h"
#include "base/text.h"
#include "options/values.h"
#include "store/dtype.h"

namespace tokenmill {
namespace {

/// JSON where the text is that, and otherwise a string, less any single quotes. Python's words count too.
Json parse_value(std::string_view text) {
  if (text == "True" || text == "False") return text == "True";
  if (text == "None") return {};
  if (text.size() >= 2 && text.front() == '\'' && text.back() == '\'') return text.substr(1, text.size() - 2);
  try {
    return Json::parse(text);
  } catch (const JsonError&) {
    return text;
  }
}

/// A table's numbers are stored as the text that they were.
std::optional<long double> number_in(const Json& value) {
  if (value.is_bool()) return value.as_bool() ? 1 : 0;
  if (value.is_integer()) return value.as_integer();
  if (value.is_number()) return value.as_number();
  if (!value.is_string()) return std::nullopt;
  const std::string_view text = trim(value.as_string());
  const auto reads = [&](auto& number) {
    const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
    return error == std::errc() && end == text.end();
  };
  if (std::int64_t whole = 0; reads(whole)) return whole;
  if (double number = 0; reads(number)) return number;
  return std::nullopt;
}

/// A number leads into a list, as it does in a build's field.
const Json* member_of(const Json& value, const std::string& key) {
  if (!value.is_array()) return value.contains(key) ? &value[key] : nullptr;
  std::size_t index = 0;
  const auto [end, error] = std::from_chars(key.data(), key.data() + key.size(), index);
  const bool is_index = error == std::errc() && end == key.data() + key.size();
  return is_index && index < value.as_array().size() ? &value.as_array()[index] : nullptr;
}

}  // namespace

Condition::Condition(std::string text, std::span<const Column> columns) : text_(std::move(text)) {
  using enum Operator;
  // Of two that start at one place, the first counts.
  constexpr std::array<std::pair<std::string_view, Operator>, 9> kOperators{{{"==", equal},
                                                                             {"!=", unequal},
                                                                             {"<=", at_most},
                                                                             {">=", at_least},
                                                                             {"=", equal},
                                                                             {"<", below},
                                                                             {">", above},
                                                                             {" contains ", contains},
                                                                             {" in ", in}}};
  const std::string_view whole = text_;
  const auto [spelling, found] =
      std::ranges::min(kOperators, {}, [&](const auto& each) { return whole.find(each.first); });
  const std::size_t at = whole.find(spelling);
  const std::string_view value = at == whole.npos ? "" : trim(whole.substr(at + spelling.size()));
  const std::string start = "‹--where› " + quote(text_, 200);
  require(!value.empty() && value.find_first_of("=<>") != 0,
          start + " is not COLUMN OP VALUE, with one of ==, !=, <, <=, >, >=, contains and in");
  operator_ = found;
  find_column(trim(whole.substr(0, at)), columns);

  value_ = parse_value(value);
  spelling_ = value_.is_string() ? value_.as_string() : value;
  if (operator_ == in && !value_.is_array()) {
    value_ = Json::array();
    for (const std::string& item : split_at(trim(value, "[]()"), ','))
      value_.push_back(parse_value(trim(item)));
  }
  const bool is_quoted = value.front() == '"' || value.front() == '\'';
  for (const char* word : {" and ", " or ", " AND ", " OR ", "&&", "||"}) {
    require((is_quoted && std::ranges::count(value, value.front()) == 2) || value.find(word) == value.npos,
            start + " seems to be several conditions; give each by itself, or quote the value");
  }
  if (layout_ != ColumnLayout::fixed) return;
  const Json::Array values = operator_ == in ? value_.as_array() : Json::Array{value_};
  require(operator_ != contains &&
              std::ranges::all_of(values, [](const Json& each) { return number_in(each).has_value(); }),
          start + ": the column holds numbers");
}

void Condition::find_column(std::string_view name, std::span<const Column> columns) {
  std::vector<std::string> names;
  for (const Column& column : columns) names.push_back(column.name);
  // A column's own name may have dots.
  for (std::string_view outer = name;; outer = outer.substr(0, outer.rfind('.'))) {
    column_ = std::ranges::find(names, outer) - names.begin();
    if (column_ < names.size() && (outer == name || columns[column_].layout == ColumnLayout::json)) {
      if (outer != name) path_ = split_at(name.substr(outer.size() + 1), '.');
      break;
    }
    require(outer.find('.') != outer.npos, "‹--where›: there is no column " + quote(name) + " among " +
                                               quote_list(names) + "; a build stores a field with ‹--keep›");
  }
  const Column& column = columns[column_];
  layout_ = column.layout;
  is_float32_ = layout_ == ColumnLayout::fixed && column.dtype == Dtype::float32;
  require(layout_ != ColumnLayout::ragged && column.shape.empty(),
          "‹--where›: the column " + quote(name) + " has a list of numbers in each row, and not one value");
}

std::optional<Json> Condition::value_of(const Cell& cell) const {
  if (layout_ == ColumnLayout::text) return Json(cell.bytes());
  if (layout_ == ColumnLayout::fixed)
    return with_type(cell.dtype, [&]<typename T>(T) { return Json(+*static_cast<const T*>(cell.data)); });
  Json value;
  try {
    value = Json::parse(cell.bytes());
  } catch (const JsonError& error) {
    // Python writes this, and it counts as missing.
    if (cell.bytes() != "NaN") throw std::domain_error(error.what());
  }
  for (const std::string& key : path_) {
    const Json* member = member_of(value, key);
    if (member == nullptr) return std::nullopt;
    value = Json(*member);
  }
  return value;
}

bool Condition::finds_keys_in(const Cell& cell) const try {
  return value_of(cell).has_value();
} catch (const std::domain_error&) {
  return true;  // holds_for() throws it again, where the row is known.
}

std::partial_ordering Condition::compare(const Json& found, const Json& wanted) const {
  if (found.is_string() && wanted.is_string()) return found.as_string() <=> wanted.as_string();
  const std::optional<long double> left = number_in(found);
  const std::optional<long double> right = number_in(wanted);
  if (left && right) return *left <=> (is_float32_ ? static_cast<float>(*right) : *right);
  // A table spells true in its own way.
  if (found.is_string() && wanted.is_bool() && ascii_lower(found.as_string()) == wanted.dump())
    return std::partial_ordering::equivalent;
  return found == wanted ? std::partial_ordering::equivalent : std::partial_ordering::unordered;
}

bool Condition::holds_for(const Cell& cell) const {
  const Json found = value_of(cell).value_or(Json());
  const auto is_equal = [this](const Json& one, const Json& other) {
    return std::is_eq(compare(one, other));
  };
  switch (operator_) {
    case Operator::equal:
    case Operator::unequal:
      return is_equal(found, value_) == (operator_ == Operator::equal);
    case Operator::in:
      return std::ranges::any_of(value_.as_array(), [&](const Json& item) { return is_equal(found, item); });
    case Operator::contains:
      if (found.is_string()) return found.as_string().find(spelling_) != std::string::npos;
      return found.is_array() &&
             std::ranges::any_of(found.as_array(), [&](const Json& item) { return is_equal(item, value_); });
    default:
      break;
  }
  if (found.is_null() || found == Json("")) return false;
  const std::partial_ordering order = compare(found, value_);
  if (order == std::partial_ordering::unordered && !(number_in(found) && number_in(value_)))
    throw std::domain_error(quote(found.dump()) + " is neither below nor above " + quote(spelling_));
  return operator_ == Operator::below     ? std::is_lt(order)
         : operator_ == Operator::at_most ? std::is_lteq(order)
         : operator_ == Operator::above   ? std::is_gt(order)
                                          : std::is_gteq(order);
}

}  // namespace tokenmill
