#include "encoders/kept_fields.h"

#include <algorithm>
#include <charconv>

#include "base/json_lexer.h"
#include "base/printable.h"
#include "base/text.h"
#include "store/dtype.h"

namespace tokenmill {
namespace {

Column column_for(std::string_view field) {
  const std::size_t colon = field.rfind(':');
  Column column{std::string(field.substr(0, colon)), ColumnLayout::json};
  const std::string_view type = colon == field.npos ? "json" : field.substr(colon + 1);
  if (type == "text") {
    column.layout = ColumnLayout::text;
  } else if (const std::optional<Dtype> dtype = dtype_named(type)) {
    column.layout = ColumnLayout::fixed;
    column.dtype = *dtype;
  } else if (type != "json") {
    throw std::invalid_argument("unknown column type " + quote(type) +
                                "; use json, text, or a number type such as int64");
  }
  if (!is_column_name(column.name))
    throw std::invalid_argument(quote(column.name) + " cannot be a column's name");
  return column;
}

/// Drops the blanks between tokens, so that a value is stored alike however it was indented.
void append_compact(std::string_view json, std::string& out) {
  for_each_json_token(json, [&](char kind, std::string_view token) {
    if (kind > ' ') out += token;
  });
}

template <typename T>
void append_number(const Column& column, const Value& value, std::string& out) {
  std::string_view digits =
      value.kind == ValueKind::boolean ? (value.text == "true" ? "1" : "0") : trim(value.text);
  // pandas writes an integer column as floats if it has a missing value.
  if (std::is_integral_v<T> && digits.ends_with(".0")) digits.remove_suffix(2);
  T number{};
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), number);
  if (error != std::errc() || end != digits.end())
    throw wrong_type(column.name, value, name_of(column.dtype));
  out += bytes_of<T>({&number, 1});
}

void append_stored(const Column& column, const Value& value, std::string& out) {
  if (column.layout == ColumnLayout::fixed) {
    with_type(column.dtype, [&]<typename T>(T) { append_number<T>(column, value, out); });
  } else if (column.layout == ColumnLayout::text) {
    if (value.kind != ValueKind::text && value.kind != ValueKind::number)
      throw wrong_type(column.name, value, "text");
    out += value.text;
  } else if (value.kind == ValueKind::text) {
    append_json_string(out, value.text);
  } else {
    append_compact(value.text, out);
  }
}

class KeptFields final : public Encoder {
 public:
  KeptFields(std::unique_ptr<Encoder> inner, std::span<const std::string> fields)
      : inner_(std::move(inner)), schema_(inner_->schema()) {
    for (const std::string& field : fields) {
      const auto [name, optional] =
          field.ends_with('?') ? std::pair(field.substr(0, field.size() - 1), true) : std::pair(field, false);
      Column column = column_for(name);
      if (optional && column.layout != ColumnLayout::json) {
        throw std::invalid_argument("only a json column can do without a value: " + quote(field));
      }
      if (std::ranges::count(schema_.columns, column.name, &Column::name) != 0) {
        throw std::invalid_argument("there would be two columns named " + quote(column.name));
      }
      schema_.fields.push_back({.name = column.name,
                                .required = !optional,
                                .named = "with ‹--keep›, or mark it as optional with ?",
                                .is_named_by_user = true});
      schema_.columns.push_back(std::move(column));
    }
  }

  const Schema& schema() const override { return schema_; }

  std::string_view encode(const Record& record, const EncoderOutput& output) const override {
    const std::size_t first = inner_->schema().columns.size();
    // The kept values come first, so that a fault in one leaves no trace in the inner encoder's counts.
    std::vector<std::string> stored(schema_.columns.size() - first);
    for (std::size_t i = 0; i < stored.size(); ++i) {
      const Value& value = record.values[inner_->schema().fields.size() + i];
      append_stored(schema_.columns[first + i],
                    value.kind == ValueKind::missing ? Value{ValueKind::null, "null"} : value, stored[i]);
    }
    const std::string_view outcome = inner_->encode(record, output);
    for (std::size_t i = 0; i < stored.size(); ++i) {
      for (ColumnBatch& column = output.columns[first + i]; column.rows() < output.columns[0].rows();) {
        column.append_bytes(stored[i]);
        column.end_row();
        column.spill_if_large(output.spill);
      }
    }
    return outcome;
  }

 private:
  std::unique_ptr<Encoder> inner_;
  Schema schema_;
};

}  // namespace

std::unique_ptr<Encoder> keep_fields(std::unique_ptr<Encoder> encoder, std::span<const std::string> fields) {
  return fields.empty() ? std::move(encoder) : std::make_unique<KeptFields>(std::move(encoder), fields);
}

bool is_kept(std::string_view name, std::span<const std::string> fields) {
  return std::ranges::any_of(fields, [&](std::string_view field) {
    return column_for(field.substr(0, field.size() - (field.ends_with('?') ? 1 : 0))).name == name;
  });
}

}  // namespace tokenmill
