#include "records/arrow_value.h"

#include <fmt/format.h>

#include <array>
#include <charconv>
#include <cstring>

#include "base/base64.h"
#include "base/json.h"
#include "base/json_number.h"
#include "base/printable.h"
#include "base/utf8.h"
#include "records/json_scanner.h"
#include "records/reader.h"

namespace tokenmill {
namespace {

/// What a path leads to in a JSON text, by the rules for a line of JSON Lines. The value's text is in
/// `storage`.
Value read_json(std::string_view text, std::string_view path, const ArrowValue::Reading& reading,
                std::string& storage) {
  std::string repaired;
  if (!utf8::is_valid(text)) {
    if (!reading.replace_invalid) throw invalid_text(text.substr(utf8::valid_prefix(text)));
    text = repaired = repair_text(text);
  }
  const std::string padding(kChunkPadding, ' ');
  std::string record = fmt::format(R"({0}{{"v":{1}}}{0})", padding, text);
  const std::array fields{Field{path.empty() ? "v" : fmt::format("v.{}", path), false}};
  JsonScanner scanner(fields, reading.replace_invalid);
  scanner.start(std::span(record).subspan(kChunkPadding, record.size() - 2 * kChunkPadding));
  try {
    const Value value = scanner.next(false)[0];
    return {value.kind, storage = value.text};
  } catch (const BadRecord& fault) {
    if (fault.reason() != std::string_view("invalid_json")) throw;
    throw BadRecord("wrong_type", "a value has no form in JSON: " + quote(text, 60));
  }
}

}  // namespace

template <typename Visit>
bool ArrowValue::visit_number(Visit visit) const {
  const auto as = [&]<typename T>(char code, T) {
    // As Python does, which has only one type of float.
    if (format_[0] == code)
      visit(std::conditional_t<std::is_same_v<T, float>, double, decltype(+T())>(load<T>(1)));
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
  if (format_ == "+l") return std::pair(load<std::int32_t>(1), load<std::int32_t>(1, 1));
  if (format_ == "+L") return std::pair(load<std::int64_t>(1), load<std::int64_t>(1, 1));
  if (!format_.starts_with("+w:")) return std::nullopt;
  std::int64_t width = 0;
  std::from_chars(format_.begin() + 3, format_.end(), width);
  return std::pair(index_ * width, (index_ + 1) * width);
}

ArrowValue ArrowValue::member(std::int64_t position) const {
  return {*schema_->children[position], *array_->children[position], index_};
}

Value ArrowValue::find(std::string_view path, const Reading& reading, std::string& storage) const {
  if (const auto bytes = is_null() ? std::nullopt : text()) {
    if (is_json()) return read_json(*bytes, path, reading, storage);
    return path.empty() ? Value{ValueKind::text, *bytes} : Value{};
  }
  if (path.empty() || is_null()) {
    storage.clear();
    append_json(storage, reading);
    return {kind_of_json(storage), storage};
  }
  const std::string_view key = path.substr(0, path.find('.'));
  const std::string_view rest = path.substr(std::min(key.size() + 1, path.size()));
  if (const auto range = items()) {
    std::uint32_t position = 0;
    const auto [end, error] = std::from_chars(key.begin(), key.end(), position);
    if (error != std::errc() || end != key.end() || position >= range->second - range->first) return {};
    return item(range->first + position).find(rest, reading, storage);
  }
  for (std::int64_t i = 0; format_ == "+s" && i < schema_->n_children; ++i) {
    if (schema_->children[i]->name == path) return member(i).find("", reading, storage);
    if (schema_->children[i]->name == key) return member(i).find(rest, reading, storage);
  }
  return {};
}

void ArrowValue::append_json(std::string& out, const Reading& reading) const {
  if (is_null()) {
    out += "null";
  } else if (const auto bytes = text(); bytes && is_json()) {
    std::string storage;
    const Value value = read_json(*bytes, "", reading, storage);
    value.kind == ValueKind::text ? append_json_string(out, value.text) : void(out += value.text);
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
      item(i).append_json(i == range->first ? out : out += ',', reading);
    out += ']';
  } else if (format_ == "+s") {
    out += '{';
    for (std::int64_t i = 0; i < schema_->n_children; ++i) {
      if (reading.omits_null_members && member(i).is_null()) continue;
      append_json_string(out.back() == '{' ? out : out += ',', schema_->children[i]->name);
      member(i).append_json(out += ':', reading);
    }
    out += '}';
  } else if (!visit_number([&](auto number) { append_json_number(out, number); })) {
    throw BadRecord("wrong_type",
                    quote(schema_->name != nullptr ? schema_->name : "") + " has the Arrow type " +
                        quote(format_) + ", which tokenmill does not read",
                    "Cast it to a string");
  }
}

}  // namespace tokenmill
