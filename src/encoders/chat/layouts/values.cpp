#include "encoders/chat/layouts/values.h"

#include <string>

#include "jinja/literal.h"
#include "jinja/printing.h"
#include "jinja/strings.h"
#include "records/record.h"

namespace tokenmill::chat {

const Data& first_set(const Data& object, Keys keys) {
  static constexpr Data kAbsent{};
  for (const std::string_view key : keys) {
    if (const Data& value = object[key]; is_set(value)) return value;
  }
  return kAbsent;
}

const Data& first_set(const Data& object, std::initializer_list<std::string_view> keys) {
  return first_set(object, Keys(keys.begin(), keys.size()));
}

void reject_type(std::string_view what, const Data& value, std::string_view expected) {
  const std::string_view found = !is_set(value)                                   ? "missing or null"
                                 : value.is(Kind::string)                         ? "text"
                                 : value.is(Kind::list)                           ? "a list"
                                 : value.is(Kind::dict)                           ? "an object"
                                 : value.is(Kind::boolean)                        ? "true or false"
                                 : value.is(Kind::real) && std::isinf(value.real) ? "infinite"
                                                                                  : "a number";
  throw BadRecord("wrong_type",
                  std::string(what) + " is " + std::string(found) + ", not " + std::string(expected));
}

const Data& need(Kind kind, std::string_view what, const Data& value) {
  if (!value.is(kind))
    reject_type(what, value, kind == Kind::string ? "text" : kind == Kind::list ? "a list" : "an object");
  return value;
}

Data need_text(Arena& arena, std::string_view what, const Data& value) {
  const bool is_number = value.is(Kind::integer) || value.is(Kind::huge_integer) ||
                         (value.is(Kind::real) && std::isfinite(value.real));
  return is_number ? jinja::to_json(arena, value) : need(Kind::string, what, value);
}

Data as_text(Arena& arena, const Data& value) {
  return value.is(Kind::string) ? value : jinja::to_json(arena, value);
}

Data parsed(Arena& arena, const Data& value, std::string_view what) {
  using jinja::Notation;
  if (!value.is(Kind::string)) return value;
  if (is_blank(value)) return jinja::none();
  std::string cause;
  // JSON that lacks a comma is broken, and no array of NumPy's.
  const std::size_t quote = value.text().find_first_of("\"'");
  const bool is_python = quote != std::string_view::npos && value.text()[quote] == '\'';
  for (const Notation notation : {Notation::json, is_python ? Notation::numpy : Notation::python}) {
    try {
      return jinja::parse_literal(arena, value.text(), notation);
    } catch (const jinja::Failure& failure) {
      if (cause.empty() || is_python) cause = failure.what();
    }
  }
  throw BadRecord("malformed_chat",
                  "cannot read " + std::string(what) + " as JSON or a Python literal: " + cause);
}

Data parsed_if(Arena& arena, const Data& value, bool (*is_wanted)(const Data&)) try {
  if (!value.is(Kind::string) || !(value.text().starts_with('{') || value.text().starts_with('[')))
    return value;
  const Data read = parsed(arena, value, "");
  return is_wanted(read) ? read : value;
} catch (const BadRecord&) {
  return value;
}

Data texts_in_cell(Arena& arena, const Data& value) {
  return parsed_if(arena, value, [](const Data& read) {
    const auto is_text = [](const Data& item) { return item.is(Kind::string); };
    // SQuAD's answers are an object with a list of texts.
    return read.is(Kind::list) ? std::ranges::all_of(read.list(), is_text) : read["text"].is(Kind::list);
  });
}

bool is_blank(const Data& value) {
  if (value.is(Kind::string)) return jinja::strip_spaces(value.text()).empty();
  return !is_set(value) || ((value.is(Kind::list) || value.is(Kind::dict)) && value.size == 0);
}

Data without(Arena& arena, Data dict, std::initializer_list<std::string_view> keys) {
  for (const std::string_view key : keys) dict = jinja::with_member(arena, dict, key, {});
  return dict;
}

}  // namespace tokenmill::chat
