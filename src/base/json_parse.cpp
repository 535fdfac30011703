#include "base/json_parse.h"

#include <cstdlib>

namespace tokenmill {
namespace {

constexpr int kMaxDepth = 128;

Json to_number(simdjson::ondemand::value value) {
  std::int64_t integer = 0;
  if (value.get_int64().get(integer) == simdjson::SUCCESS) return integer;
  return static_cast<double>(value.get_double());
}

}  // namespace

Json to_json(simdjson::ondemand::value value, int depth) {
  using Type = simdjson::ondemand::json_type;
  if (depth > kMaxDepth) throw JsonError("values are nested deeper than 128 levels");
  const Type type = value.type();
  if (type == Type::array) {
    Json::Array items;
    for (auto item : value.get_array()) items.push_back(to_json(item.value(), depth + 1));
    return items;
  }
  if (type == Type::object) {
    Json::Object members;
    for (auto member : value.get_object()) {
      std::string key(member.unescaped_key().value());
      members.emplace_back(std::move(key), to_json(member.value().value(), depth + 1));
    }
    return members;
  }
  if (type == Type::number) return to_number(value);
  if (type == Type::string) return value.get_string().value();
  if (type == Type::boolean) return value.get_bool().value();
  if (!static_cast<bool>(value.is_null())) throw simdjson::simdjson_error(simdjson::N_ATOM_ERROR);
  return {};
}

Json Json::parse(std::string_view text) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  // Inside an array, a scalar is read like any other value, and text after the value is noticed.
  const simdjson::padded_string wrapped("[" + std::string(text) + "]");
  try {
    simdjson::ondemand::parser parser;
    simdjson::ondemand::document document = parser.iterate(wrapped);
    Json all = to_json(document.get_value());
    auto& values = std::get<Array>(all.value_);
    if (values.size() != 1 || document.current_location().error() == simdjson::SUCCESS) {
      throw JsonError("not valid JSON: expected exactly one value");
    }
    return std::move(values[0]);
  } catch (const simdjson::simdjson_error& error) {
    throw JsonError(std::string("not valid JSON: ") + error.what());
  }
}

}  // namespace tokenmill
