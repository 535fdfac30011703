#pragma once
// Ties a row of the option tables to its member of BuildOptions, whatever that member's type is.

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include "base/utf8.h"
#include "options/option.h"
#include "options/values.h"
#include "store/dtype.h"

namespace tokenmill::option_fields {

using Texts = std::vector<std::string>;
using Mapping = std::map<std::string, std::string>;

template <typename T>
struct Plain : std::type_identity<T> {};
template <typename T>
struct Plain<std::optional<T>> : std::type_identity<T> {};

template <typename T>
constexpr OptionType usual_type() {
  if constexpr (std::is_same_v<T, bool>)
    return OptionType::boolean;
  else if constexpr (std::is_same_v<T, Dtype>)
    return OptionType::dtype;
  else if constexpr (std::is_enum_v<T>)
    return OptionType::choice;
  else if constexpr (std::is_integral_v<T>)
    return OptionType::count;
  else if constexpr (std::is_same_v<T, double>)
    return OptionType::fraction;
  else if constexpr (std::is_same_v<T, Texts>)
    return OptionType::texts;
  else if constexpr (std::is_same_v<T, Mapping>)
    return OptionType::mapping;
  else if constexpr (std::is_same_v<T, std::filesystem::path>)
    return OptionType::path;
  else
    return OptionType::text;
}

/// An enum's members are in the order of its option's choices.
template <typename T>
Json to_json(const T& value, const Option& row) {
  if constexpr (!std::is_same_v<T, typename Plain<T>::type>)
    return value ? to_json(*value, row) : Json();
  else if constexpr (std::is_same_v<T, Dtype>)
    return name_of(value);
  else if constexpr (std::is_enum_v<T>)
    return row.choices().at(static_cast<std::size_t>(value));
  else if constexpr (std::is_same_v<T, Texts>)
    return Json::Array(value.begin(), value.end());
  else if constexpr (std::is_same_v<T, Mapping>)
    return Json::Object(value.begin(), value.end());
  else if constexpr (std::is_same_v<T, std::filesystem::path>)
    return utf8::replace_invalid(value.native());
  else
    return value;
}

template <typename T>
T from_json(const Json& json, const Option& row) {
  if constexpr (std::is_same_v<T, bool>) {
    return json.as_bool();
  } else if constexpr (std::is_same_v<T, Dtype>) {
    return parse_dtype(json.as_string());
  } else if constexpr (std::is_enum_v<T>) {
    return static_cast<T>(parse_choice(json.as_string(), row.choices()));
  } else if constexpr (std::is_arithmetic_v<T>) {
    return std::is_integral_v<T> ? static_cast<T>(json.as_count()) : static_cast<T>(json.as_number());
  } else if constexpr (std::is_same_v<T, Texts>) {
    Texts items;
    for (const Json& item : json.as_array()) items.push_back(item.as_string());
    return items;
  } else if constexpr (std::is_same_v<T, Mapping>) {
    Mapping members;
    for (const auto& [name, item] : json.as_object()) members[name] = item.as_string();
    return members;
  } else {
    return json.as_string();
  }
}

/// The struct of that type among the options.
template <typename Group>
auto& group_in(auto& options) {
  if constexpr (std::is_same_v<Group, ChatOptions>)
    return options.chat;
  else if constexpr (std::is_same_v<Group, PromptOptions>)
    return options.prompt;
  else if constexpr (std::is_same_v<Group, ProteinOptions>)
    return options.protein;
  else
    return options;
}

template <typename T, typename Group>
Option::Field member(T Group::* pointer, OptionType type = usual_type<typename Plain<T>::type>()) {
  return {type,
          [pointer](const BuildOptions& options, const Option& row) {
            return to_json(group_in<Group>(options).*pointer, row);
          },
          [pointer](BuildOptions& options, const Json& json, const Option& row) {
            group_in<Group>(options).*pointer =
                json.is_null() ? Group().*pointer : T(from_json<typename Plain<T>::type>(json, row));
          }};
}

}  // namespace tokenmill::option_fields
