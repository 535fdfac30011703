#include "encoders/prompt/example.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "base/text.h"
#include "base/utf8.h"
#include "encoders/prompt/python_text.h"

namespace tokenmill {

std::size_t Variables::add(std::string_view name, std::optional<ColumnLayout> stored_as,
                           std::initializer_list<Field> fields) {
  const auto known =
      std::ranges::find_if(all_, [&](const Variable& other) { return other.column && other.name == name; });
  if (stored_as && known != all_.end()) return static_cast<std::size_t>(known - all_.begin());
  Variable& variable = all_.emplace_back(Variable{std::string(name), {}, {}});
  if (stored_as) {
    variable.column = {variable.name, *stored_as,
                       stored_as == ColumnLayout::fixed ? Dtype::int64 : Dtype::uint8};
  }
  for (const Field& field : fields) read_from(all_.size() - 1, field);
  return all_.size() - 1;
}

void Variables::read_from(std::size_t variable, const Field& field) {
  if (field.name.empty()) return;
  all_[variable].fields.push_back(fields_.size());
  fields_.push_back(field);
}

std::size_t Variables::require(std::string_view name) {
  return add(name, ColumnLayout::text, {{.name = std::string(name), .named = "in the template"}});
}

std::size_t Variables::look_for(std::string_view name, std::string_view other_spelling) {
  return add(name, ColumnLayout::text, {{std::string(name), false}, {std::string(other_spelling), false}});
}

std::size_t Variables::derive(std::string_view name, ColumnLayout layout) { return add(name, layout, {}); }

std::size_t Variables::hidden(std::string_view field, std::string_view other_spelling) {
  return add(field, std::nullopt, {{std::string(field), false}, {std::string(other_spelling), false}});
}

Example::Example(const Variables& variables, const Record& record, const Cleaning& cleaning)
    : variables_(variables), cleaning_(cleaning), entries_(variables.all().size()) {
  for (std::size_t i = 0; i < entries_.size(); ++i) {
    for (const std::size_t field : variables.all()[i].fields) {
      if (entries_[i].source.kind == ValueKind::missing) entries_[i].source = record.values[field];
    }
  }
}

std::string_view Example::text(std::size_t variable) {
  auto& [source, shown, changed] = entries_[variable];
  if (shown) return *shown;
  if (source.kind == ValueKind::missing) refuse(variable, "text");
  // Python would print these as "None" and "nan", and the model would be trained on that word.
  if (source.kind == ValueKind::null || (source.kind == ValueKind::number && source.text == "NaN"))
    throw wrong_type(variables_.all()[variable].name, {ValueKind::null, "null"}, "text");
  if (source.kind != ValueKind::text) {
    changed = python_text(source.text, [this](std::string& inner) { clean(inner); });
  } else if (cleaning_.disarms && source.text.find('[') != source.text.npos) {
    clean(changed = source.text);
  } else {
    return shown.emplace(cut(source.text, cleaning_.max_chars));
  }
  return shown.emplace(changed);
}

std::int64_t Example::integer(std::size_t variable) const {
  const std::optional<std::int64_t> number = as_integer(source(variable));
  if (!number) refuse(variable, "a whole number");
  return *number;
}

void Example::refuse(std::size_t variable, std::string_view expected) const {
  const BadRecord fault = wrong_type(variables_.all()[variable].name, source(variable), expected);
  const bool missing = source(variable).kind == ValueKind::missing;
  throw BadRecord(missing ? "missing_field" : fault.reason(), fault.what(), "Check ‹--task›");
}

void Example::set(std::size_t variable, Value source) {
  entries_[variable].source = source;
  entries_[variable].shown.reset();
}

void Example::show(std::size_t variable, std::string text) {
  Entry& entry = entries_[variable];
  entry.changed = std::move(text);
  entry.shown = entry.changed;
  if (variables_.all()[variable].fields.empty()) entry.source = {ValueKind::text, entry.changed};
}

void Example::clean(std::string& text) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 5> kReplacements{
      {{"[T]", "T"}, {"[K]", "K"}, {"[P]", "P"}, {"[X]", "Y"}, {"[Y]", "Y"}}};
  if (cleaning_.disarms) {
    for (const auto& [token, letter] : kReplacements) replace_all(text, token, letter);
  }
  text.resize(cut(text, cleaning_.max_chars).size());
}

std::string_view Example::cut(std::string_view text, std::uint64_t max_chars) {
  if (max_chars == 0 || text.size() <= max_chars) return text;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (utf8::is_continuation(text[at]) || max_chars-- != 0) continue;
    ++tally.cut_fields;
    return text.substr(0, at);
  }
  return text;
}

void replace_all(std::string& text, std::string_view old, std::string_view with) {
  std::string out;
  std::size_t done = 0;
  for (std::size_t at = 0; (at = text.find(old, done)) != text.npos; done = at + old.size()) {
    out.append(text, done, at - done).append(with);
  }
  if (done != 0) text = std::move(out.append(text, done));
}

std::optional<std::int64_t> as_integer(const Value& value) {
  const std::string_view digits = trim(value.text);
  const auto reads_as = [&](auto& number) {
    const auto [end, error] = std::from_chars(digits.begin(), digits.end(), number);
    return error == std::errc() && end == digits.end();
  };
  if (std::int64_t whole = 0; reads_as(whole)) return whole;
  double number = 0;
  if (!reads_as(number) || number != std::trunc(number) || std::abs(number) > 0x1p53) return std::nullopt;
  return static_cast<std::int64_t>(number);
}

}  // namespace tokenmill
