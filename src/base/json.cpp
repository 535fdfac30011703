#include "base/json.h"

#include <fmt/format.h>

#include <cmath>

#include "base/printable.h"

namespace tokenmill {

template <typename T>
const T& Json::get(std::string_view expected) const {
  if (const T* value = std::get_if<T>(&value_)) return *value;
  const std::string found = is_array()    ? "an array"
                            : is_object() ? "an object"
                            : is_string() ? quote(std::get<std::string>(value_))
                                          : dump();
  throw JsonError(fmt::format("expected {}, found {}", expected, found));
}

bool Json::as_bool() const { return get<bool>("true or false"); }
std::int64_t Json::as_integer() const { return get<std::int64_t>("an integer"); }
const std::string& Json::as_string() const { return get<std::string>("a string"); }
const Json::Array& Json::as_array() const { return get<Array>("an array"); }
const Json::Object& Json::as_object() const { return get<Object>("an object"); }

std::uint64_t Json::as_count() const {
  const std::int64_t value = as_integer();
  if (value < 0) throw JsonError(fmt::format("expected a number from 0 up, found {}", value));
  return static_cast<std::uint64_t>(value);
}

double Json::as_number() const {
  return is_integer() ? static_cast<double>(as_integer()) : get<double>("a number");
}

const Json* Json::find(std::string_view key) const noexcept {
  const auto* members = std::get_if<Object>(&value_);
  if (members == nullptr) return nullptr;
  // Backwards, since the last of two equal keys wins in Python and in serde.
  for (auto member = members->rbegin(); member != members->rend(); ++member) {
    if (member->first == key) return &member->second;
  }
  return nullptr;
}

const Json& Json::operator[](std::string_view key) const noexcept {
  static const Json null;
  const Json* member = find(key);
  return member != nullptr ? *member : null;
}

const Json& Json::at(std::string_view key) const {
  if (const Json* member = find(key)) return *member;
  throw JsonError(fmt::format("the key {} is missing", quote(key)));
}

void Json::set(std::string_view key, Json value) {
  if (is_null()) value_ = Object();
  as_object();
  auto& members = std::get<Object>(value_);
  for (auto member = members.rbegin(); member != members.rend(); ++member) {
    if (member->first == key) {
      member->second = std::move(value);
      return;
    }
  }
  members.emplace_back(key, std::move(value));
}

void Json::erase(std::string_view key) {
  if (auto* members = std::get_if<Object>(&value_)) {
    std::erase_if(*members, [key](const auto& member) { return member.first == key; });
  }
}

void Json::push_back(Json value) {
  if (is_null()) value_ = Array();
  as_array();
  std::get<Array>(value_).push_back(std::move(value));
}

bool Json::operator==(const Json& other) const { return value_ == other.value_; }

std::string Json::dump(int indent) const {
  std::string out;
  write(out, indent, 0);
  return out;
}

void Json::write(std::string& out, int indent, int depth) const {
  const auto new_line = [&](int level) {
    if (indent > 0) out.append("\n").append(static_cast<std::size_t>(indent) * level, ' ');
  };
  const auto write_all = [&](const auto& items, char open, char close, const auto& write_one) {
    out += open;
    for (const auto& item : items) {
      if (&item != items.data()) out += indent > 0 ? "," : ", ";
      new_line(depth + 1);
      write_one(item);
    }
    if (!items.empty()) new_line(depth);
    out += close;
  };

  if (is_array()) {
    write_all(as_array(), '[', ']', [&](const Json& item) { item.write(out, indent, depth + 1); });
  } else if (is_object()) {
    write_all(as_object(), '{', '}', [&](const auto& member) {
      append_json_string(out, member.first);
      out += ": ";
      member.second.write(out, indent, depth + 1);
    });
  } else if (is_string()) {
    append_json_string(out, as_string());
  } else if (is_bool()) {
    out += as_bool() ? "true" : "false";
  } else if (is_integer()) {
    out += std::to_string(as_integer());
  } else if (is_number() && std::isfinite(as_number())) {
    const std::string digits = fmt::format("{}", as_number());
    out += digits;
    if (digits.find_first_of(".e") == std::string::npos) out += ".0";
  } else {
    out += "null";
  }
}

void append_json_string(std::string& out, std::string_view text) {
  constexpr std::string_view kEscaped = "\"\\\b\f\n\r\t";
  constexpr std::string_view kLetters = "\"\\bfnrt";
  out += '"';
  for (const char c : text) {
    if (static_cast<unsigned char>(c) >= 0x20 && c != '"' && c != '\\') {
      out += c;
    } else if (const std::size_t known = kEscaped.find(c); known != std::string_view::npos) {
      out += {'\\', kLetters[known]};
    } else {
      out += fmt::format("\\u{:04x}", static_cast<unsigned>(c));
    }
  }
  out += '"';
}

}  // namespace tokenmill
