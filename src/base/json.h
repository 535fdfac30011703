#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

namespace tokenmill {

/// Malformed JSON, or a value of another type than was asked for. Callers add the file's name.
class JsonError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A JSON value for configuration files and manifests. Objects keep their order, and look-ups are linear.
class Json {
 public:
  using Array = std::vector<Json>;
  using Object = std::vector<std::pair<std::string, Json>>;

  // NOLINTBEGIN(google-explicit-constructor): literals should read as JSON.
  Json() = default;
  Json(bool value) : value_(value) {}
  template <std::integral T>
  Json(T value) : value_(static_cast<std::int64_t>(value)) {}
  Json(double value) : value_(value) {}
  Json(const char* value) : value_(std::string(value)) {}
  Json(std::string_view value) : value_(std::string(value)) {}
  Json(std::string value) : value_(std::move(value)) {}
  Json(Array value) : value_(std::move(value)) {}
  Json(Object value) : value_(std::move(value)) {}
  // NOLINTEND(google-explicit-constructor)

  static Json object(std::initializer_list<Object::value_type> members = {}) { return Object(members); }
  static Json array(std::initializer_list<Json> items = {}) { return Array(items); }

  /// Throws JsonError. Integers outside int64 become doubles.
  static Json parse(std::string_view text);

  /// On one line, or spread over lines when `indent` is above 0. Non-ASCII text is not escaped.
  std::string dump(int indent = 0) const;

  bool is_null() const noexcept { return std::holds_alternative<std::monostate>(value_); }
  bool is_bool() const noexcept { return std::holds_alternative<bool>(value_); }
  bool is_integer() const noexcept { return std::holds_alternative<std::int64_t>(value_); }
  bool is_number() const noexcept { return is_integer() || std::holds_alternative<double>(value_); }
  bool is_string() const noexcept { return std::holds_alternative<std::string>(value_); }
  bool is_array() const noexcept { return std::holds_alternative<Array>(value_); }
  bool is_object() const noexcept { return std::holds_alternative<Object>(value_); }

  // These throw JsonError for a value of another type.
  bool as_bool() const;
  std::int64_t as_integer() const;
  std::uint64_t as_count() const;
  double as_number() const;
  const std::string& as_string() const;
  const Array& as_array() const;
  const Object& as_object() const;

  bool bool_or(bool fallback) const { return is_null() ? fallback : as_bool(); }
  std::string string_or(std::string_view fallback) const {
    return is_null() ? std::string(fallback) : as_string();
  }

  /// The member, or null if it is absent or this is no object.
  const Json& operator[](std::string_view key) const noexcept;
  /// The member; throws JsonError, naming the key, if it is absent.
  const Json& at(std::string_view key) const;
  bool contains(std::string_view key) const noexcept { return find(key) != nullptr; }

  /// Adds or replaces a member. Null turns into an object.
  void set(std::string_view key, Json value);
  void erase(std::string_view key);
  /// Null turns into an array.
  void push_back(Json value);

  bool operator==(const Json& other) const;

 private:
  const Json* find(std::string_view key) const noexcept;
  template <typename T>
  const T& get(std::string_view expected) const;
  void write(std::string& out, int indent, int depth) const;

  std::variant<std::monostate, bool, std::int64_t, double, std::string, Array, Object> value_;
};

/// Appends `text` in double quotes, escaped as Python's json.dumps(ensure_ascii=False) does.
void append_json_string(std::string& out, std::string_view text);

}  // namespace tokenmill
