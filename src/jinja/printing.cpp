#include "jinja/printing.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/utf8.h"
#include "jinja/strings.h"

namespace tokenmill::jinja {
namespace {

/// Which rare characters repr() escapes depends on Python's version, so those are left to Jinja2.
bool is_surely_printable(char32_t c) {
  constexpr std::pair<char32_t, char32_t> kRanges[] = {
      {0xA1, 0xAC},     {0xAE, 0x377},    {0x3A3, 0x52F},    {0x2010, 0x2027}, {0x2030, 0x205E},
      {0x20A0, 0x20BF}, {0x2190, 0x2426}, {0x2460, 0x2B73},  {0x3001, 0x303F}, {0x3041, 0x3096},
      {0x3099, 0x30FF}, {0x4E00, 0x9FFC}, {0xAC00, 0xD7A3},  {0xFF01, 0xFFBE}, {0x1F300, 0x1F6D7},
      {0x5D0, 0x5EA},   {0x61E, 0x6DC},   {0x900, 0x97F},    {0xE01, 0xE3A},   {0xE3F, 0xE5B},
      {0x1E00, 0x1EFF}, {0xFE00, 0xFE0F}, {0x1F90C, 0x1F978}};
  // Spaces, marks of direction and private use.
  constexpr std::pair<char32_t, char32_t> kEscaped[] = {{0x2000, 0x200F}, {0x2028, 0x202F}, {0x205F, 0x2064},
                                                        {0x3000, 0x3000}, {0xE000, 0xF8FF}, {0xFEFF, 0xFEFF}};
  const auto is_inside = [c](const auto& range) { return c >= range.first && c <= range.second; };
  if (std::ranges::any_of(kRanges, is_inside)) return true;
  if (c > 0xFF && std::ranges::none_of(kEscaped, is_inside))
    throw Unsupported("printing a list or dict with rare characters");
  return false;
}

/// Python's json.dumps() and repr().
class Printer {
 public:
  Printer(Arena& arena, const JsonStyle& json) : arena_(arena), json_(&json) {}
  Printer(Arena& arena, IsPrintable is_printable) : arena_(arena), is_printable_(is_printable) {}

  Value print(const Value& value) {
    write(value, 0);
    return out_.store(arena_);
  }

 private:
  void write(const Value& value, unsigned depth) {
    arena_.spend(4);
    if (depth > kMaxDepth) unsupported("printing a deeply nested", value);
    if (value.is(Kind::string) && (json_ != nullptr || !value.is_markup)) {
      write_string(value);
    } else if (value.is_sequence() || value.is(Kind::dict)) {
      write_items(value, depth);
    } else {
      put(scalar(value));
    }
  }

  std::string scalar(const Value& value) const {
    const bool json = json_ != nullptr;
    if (value.is(Kind::none)) return json ? "null" : "None";
    if (value.is(Kind::boolean))
      return is_true(value) ? (json ? "true" : "True") : (json ? "false" : "False");
    if (value.is(Kind::integer)) return std::to_string(value.integer);
    if (value.is(Kind::huge_integer)) return std::string(value.text());
    if (json && value.is(Kind::undefined)) fail_undefined(value);
    if (!value.is(Kind::real)) unsupported("printing", value);
    if (std::isnan(value.real)) return json ? "NaN" : "nan";
    if (std::isinf(value.real)) return std::string(value.real < 0 ? "-" : "") + (json ? "Infinity" : "inf");
    // fmt changes to an exponent where Python does.
    const std::string digits = fmt::format("{}", value.real);
    return digits.find_first_of(".e") == digits.npos ? digits + ".0" : digits;
  }

  void write_items(const Value& value, unsigned depth) {
    const bool is_dict = value.is(Kind::dict);
    const bool is_tuple = value.is(Kind::tuple) && json_ == nullptr;
    std::vector<std::uint32_t> order(value.size);
    std::iota(order.begin(), order.end(), 0);
    if (is_dict && json_ != nullptr) {
      for (const std::uint32_t i : order) need_string(value.key(i));
      if (json_->sort_keys)
        std::ranges::sort(order, {}, [&](std::uint32_t i) { return value.key(i).text(); });
    }
    put(is_dict ? "{" : is_tuple ? "(" : "[");
    for (const std::uint32_t i : order) {
      if (i != order[0]) put(json_ != nullptr ? json_->item_separator : ", ");
      new_line(depth + 1);
      if (is_dict) {
        write(value.key(i), depth + 1);
        put(json_ != nullptr ? json_->key_separator : ": ");
      }
      write(is_dict ? value.value(i) : value.items[i], depth + 1);
    }
    if (value.size != 0) new_line(depth);
    put(is_dict ? "}" : !is_tuple ? "]" : value.size == 1 ? ",)" : ")");
  }

  void new_line(unsigned depth) {
    if (json_ == nullptr || !json_->indent) return;
    put("\n");
    for (unsigned i = 0; i < depth; ++i) put(*json_->indent);
  }

  void write_string(const Value& value) {
    const std::string_view text = value.text();
    arena_.spend_on_bytes(2 * text.size());
    const bool is_double = json_ != nullptr || (text.find('\'') != text.npos && text.find('"') == text.npos);
    const std::string_view quote = is_double ? "\"" : "'";
    put(quote);
    std::size_t done = 0;
    for (const Mark& mark : value.marks) {
      escape(text.substr(done, mark.begin - done), quote[0]);
      const std::uint32_t begin = checked_size(out_.text.size());
      escape(text.substr(mark.begin, mark.end - mark.begin), quote[0]);
      out_.marks.push_back(mark.moved_to(begin, checked_size(out_.text.size())));
      done = mark.end;
    }
    escape(text.substr(done), quote[0]);
    put(quote);
  }

  void escape(std::string_view text, char quote) {
    std::string& out = out_.text;
    const std::string_view named = json_ != nullptr ? "\n\r\t\b\f" : "\n\r\t";
    const bool keeps_all = json_ != nullptr && !json_->ensure_ascii;
    for (std::size_t at = 0; at < text.size();) {
      const auto [c, size] = utf8::decode(&text[at]);
      if (text[at] == quote || c == '\\') {
        out += {'\\', text[at]};
      } else if (c >= 0x20 && (c < 0x7F || keeps_all || (json_ == nullptr && is_printable_(c)))) {
        out += text.substr(at, size);
      } else if (const std::size_t known = named.find(text[at]); known != named.npos) {
        out += {'\\', "nrtbf"[known]};
      } else if (json_ == nullptr && c < 0x100) {
        out += fmt::format("\\x{:02x}", std::uint32_t{c});
      } else if (c < 0x10000) {
        out += fmt::format("\\u{:04x}", std::uint32_t{c});
      } else if (json_ == nullptr) {
        out += fmt::format("\\U{:08x}", std::uint32_t{c});
      } else {
        out += fmt::format("\\u{:04x}\\u{:04x}", 0xD7C0 + (c >> 10), 0xDC00 + (c & 0x3FF));
      }
      at += size;
    }
  }

  void put(std::string_view text) {
    arena_.check_room(out_.text.size() + text.size() + out_.marks.size() * sizeof(Mark));
    out_.text += text;
  }

  Arena& arena_;
  /// Null for repr().
  const JsonStyle* json_ = nullptr;
  IsPrintable is_printable_ = is_surely_printable;
  MarkedText out_;
};

}  // namespace

Value to_string(Arena& arena, const Value& value) {
  if (value.is(Kind::string)) return value;
  return value.is(Kind::undefined) ? string("") : repr(arena, value, is_surely_printable);
}

Value repr(Arena& arena, const Value& value, IsPrintable is_printable) {
  return Printer(arena, is_printable).print(value);
}

Value to_json(Arena& arena, const Value& value, const JsonStyle& style) {
  return Printer(arena, style).print(value);
}

}  // namespace tokenmill::jinja
