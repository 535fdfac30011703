#include "records/arrow_value.h"

#include <charconv>
#include <cstring>

#include "base/base64.h"
#include "base/json.h"
#include "base/json_number.h"
#include "base/printable.h"
#include "base/text.h"

namespace tokenmill {
namespace {

Json parse_arrow_json(std::string_view text) try {
  return Json::parse(text);
} catch (const JsonError& error) {
  throw BadRecord("wrong_type",
                  std::string("a value of the Arrow type arrow.json is no JSON: ") + error.what());
}

}  // namespace

template <typename Visit>
bool ArrowValue::visit_number(Visit visit) const {
  const auto as = [&]<typename T>(char code, T) {
    if (format_[0] == code) visit(+load<T>(1));
    return format_[0] == code;
  };
  return as('l', std::int64_t{}) || as('i', std::int32_t{}) || as('s', std::int16_t{}) ||
         as('c', std::int8_t{}) || as('L', std::uint64_t{}) || as('I', std::uint32_t{}) ||
         as('S', std::uint16_t{}) || as('C', std::uint8_t{}) || as('g', double{}) || as('f', float{});
}

ArrowValue::ArrowValue(const ArrowSchema& schema, const ArrowArray& array, std::int64_t index)
    : schema_(&schema), array_(&array), format_(schema.format), index_(array.offset + index) {
  if (schema.dictionary == nullptr || is_null()) return;
  visit_number([&](auto key) { index = static_cast<std::int64_t>(key); });
  *this = ArrowValue(*schema.dictionary, *array.dictionary, index);
}

bool ArrowValue::bit(int buffer) const {
  return (static_cast<const std::uint8_t*>(array_->buffers[buffer])[index_ / 8] >> index_ % 8 & 1) != 0;
}

bool ArrowValue::is_null() const {
  if (format_ == "n") return true;
  return array_->null_count != 0 && array_->n_buffers != 0 && array_->buffers[0] != nullptr && !bit(0);
}

std::optional<std::string_view> ArrowValue::text() const {
  const auto bytes = [this](std::int64_t buffer) {
    return static_cast<const char*>(array_->buffers[buffer]);
  };
  if (format_ == "u" || format_ == "z") {
    return std::string_view(bytes(2) + load<std::int32_t>(1), bytes(2) + load<std::int32_t>(1, 1));
  }
  if (format_ == "U" || format_ == "Z") {
    return std::string_view(bytes(2) + load<std::int64_t>(1), bytes(2) + load<std::int64_t>(1, 1));
  }
  if (format_ != "vu" && format_ != "vz") return std::nullopt;
  // A view is a length and then either up to 12 bytes, or a prefix, a buffer's number and an offset.
  const auto* view = static_cast<const std::int32_t*>(array_->buffers[1]) + 4 * index_;
  return std::string_view(
      view[0] <= 12 ? reinterpret_cast<const char*>(view + 1) : bytes(2 + view[2]) + view[3],
      static_cast<std::size_t>(view[0]));
}

bool ArrowValue::is_json() const {
  // A count of pairs, and then each key and each value after its length.
  const char* at = schema_->metadata;
  const auto take_size = [&at] {
    std::uint32_t size = 0;
    std::memcpy(&size, std::exchange(at, at + sizeof size), sizeof size);
    return size;
  };
  const auto take_text = [&] {
    const std::uint32_t size = take_size();
    return std::string_view(std::exchange(at, at + size), size);
  };
  for (std::uint32_t left = at == nullptr ? 0 : take_size(); left != 0; --left) {
    const bool is_type = take_text() == "ARROW:extension:name";
    if (take_text() == "arrow.json" && is_type) return true;
  }
  return false;
}

std::optional<std::pair<std::int64_t, std::int64_t>> ArrowValue::items() const {
  if (format_ == "+l" || format_ == "+m") return std::pair(load<std::int32_t>(1), load<std::int32_t>(1, 1));
  if (format_ == "+L") return std::pair(load<std::int64_t>(1), load<std::int64_t>(1, 1));
  if (!format_.starts_with("+w:")) return std::nullopt;
  std::int64_t width = 0;
  std::from_chars(format_.begin() + 3, format_.end(), width);
  return std::pair(index_ * width, (index_ + 1) * width);
}

ArrowValue ArrowValue::member(std::int64_t position) const {
  return {*schema_->children[position], *array_->children[position], index_};
}

std::optional<ArrowValue> ArrowValue::find(std::string_view path) const {
  if (path.empty() || is_null()) return *this;
  const std::string_view key = path.substr(0, path.find('.'));
  path.remove_prefix(std::min(key.size() + 1, path.size()));
  if (const auto range = items()) {
    std::uint32_t position = 0;
    const auto [end, error] = std::from_chars(key.begin(), key.end(), position);
    if (error != std::errc() || end != key.end() || position >= range->second - range->first)
      return std::nullopt;
    return item(range->first + position).find(path);
  }
  for (std::int64_t i = 0; format_ == "+s" && i < schema_->n_children; ++i) {
    if (schema_->children[i]->name == key) return member(i).find(path);
  }
  return std::nullopt;
}

void ArrowValue::append_json(std::string& out, bool omits_null_members) const {
  if (is_null()) {
    out += "null";
  } else if (const auto bytes = text(); bytes && is_json()) {
    parse_arrow_json(*bytes);
    out += trim(*bytes);
  } else if (bytes) {
    // The datasets library stores an image or a sound as {"bytes", "path"}.
    const bool is_file = (format_.ends_with('z') || format_ == "Z") && schema_->name != nullptr &&
                         schema_->name == std::string_view("bytes");
    is_file ? append_json_string(out, encode_base64(*bytes)) : append_json_string(out, *bytes);
  } else if (format_ == "b") {
    out += bit(1) ? "true" : "false";
  } else if (const auto range = items()) {
    out += '[';
    for (std::int64_t i = range->first; i < range->second; ++i)
      item(i).append_json(i == range->first ? out : out += ',', omits_null_members);
    out += ']';
  } else if (format_ == "+s") {
    out += '{';
    for (std::int64_t i = 0; i < schema_->n_children; ++i) {
      if (omits_null_members && member(i).is_null()) continue;
      append_json_string(out.back() == '{' ? out : out += ',', schema_->children[i]->name);
      member(i).append_json(out += ':', omits_null_members);
    }
    out += '}';
  } else if (!visit_number([&](auto number) { append_json_number(out, number); })) {
    throw BadRecord("wrong_type",
                    quote(schema_->name != nullptr ? schema_->name : "") + " has the Arrow type " +
                        quote(format_) + ", which tokenmill does not read",
                    "Cast it to a string");
  }
}

Value ArrowValue::value(std::string& json, bool omits_null_members) const {
  if (const auto bytes = is_null() ? std::nullopt : text()) {
    if (!is_json()) return {ValueKind::text, *bytes};
    if (trim(*bytes).starts_with('"')) return {ValueKind::text, json = parse_arrow_json(*bytes).as_string()};
  }
  json.clear();
  append_json(json, omits_null_members);
  return {kind_of_json(json), json};
}

}  // namespace tokenmill
