#include "records/json_scanner.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "base/ascii.h"
#include "base/printable.h"
#include "base/utf8.h"
#include "records/reader.h"

namespace tokenmill {
namespace {

static_assert(kChunkPadding >= simd::kJsonPadding);
static_assert(kMaxFields <= 256);

constexpr std::size_t kMaxKeysShown = 40;

}  // namespace

JsonScanner::JsonScanner(std::span<const Field> fields, bool replace_invalid)
    : fields_(fields), replace_invalid_(replace_invalid), values_(fields.size()) {
  for (std::size_t i = 0; i < fields.size(); ++i) {
    if (fields[i].name == kOtherFields) {
      others_field_ = i;
    } else {
      named_.push_back(static_cast<std::uint8_t>(i));
      by_initial_[fields[i].name[0] & 31].push_back(named_.back());
    }
  }
}

void JsonScanner::start(std::span<char> text) {
  begin_ = in_ = text.data();
  end_ = in_ + text.size();
  out_ = text.data() - kChunkPadding;
  *(text.data() + text.size()) = '\0';  // Stops every loop below, and the vector kernels.
}

bool JsonScanner::has_next() {
  // Files that were joined with cat keep their byte-order marks.
  do {
    skip_blanks();
  } while (*in_ == '\xEF' && take("\xEF\xBB\xBF"));
  return in_ != end_;
}

std::span<const Value> JsonScanner::next(bool allow_string) {
  std::ranges::fill(values_, Value{});
  keys_.clear();
  if (!copies_.empty()) copies_.clear();
  repaired_ = false;
  if (*in_ == '{') {
    others_.clear();
    object({named_, 0}, 1);
    if (others_field_) values_[*others_field_] = {ValueKind::text, others_};
  } else if (*in_ == '[' && fields_[0].takes_bare_list) {
    values_[0] = capture({}, 0);
  } else if (*in_ == '"' && allow_string) {
    values_[0] = {ValueKind::text, text_value()};
  } else {
    const ValueKind kind = value({}, 0);
    if (has_next()) fail("an object");
    throw BadRecord("wrong_type", fmt::format("the record is {}, not a JSON object", describe(kind)));
  }
  if (take(',')) skip_blanks();
  if (has_next() && *in_ != '{' && !(*in_ == '[' && fields_[0].takes_bare_list))
    fail("the end of the record");
  for (std::size_t i = 0; i < fields_.size(); ++i) {
    if (values_[i].kind == ValueKind::missing && fields_[i].required) fail_missing(fields_[i]);
  }
  return values_;
}

ValueKind JsonScanner::value(Wanted wanted, unsigned depth) {
  if (*in_ == '"') {
    skip_string();
    return ValueKind::text;
  }
  if (*in_ == '{' || *in_ == '[') {
    if (depth == kMaxJsonDepth) {
      throw BadRecord("too_deep",
                      fmt::format("the record is nested deeper than the limit of {} levels", depth));
    }
    const bool is_object = *in_ == '{';
    is_object ? object(wanted, depth + 1) : list(wanted, depth + 1);
    return is_object ? ValueKind::object : ValueKind::list;
  }
  if (take("null")) return ValueKind::null;
  if (take("true") || take("false")) return ValueKind::boolean;
  number();
  return ValueKind::number;
}

void JsonScanner::object(Wanted wanted, unsigned depth) {
  ++in_;
  if (take('}')) return;
  do {
    skip_blanks();
    if (*in_ != '"') fail("a name in double quotes");
    std::string_view key;
    if (wanted.fields.empty()) {
      skip_string();
    } else {
      bool lone_surrogate = false;
      key = unescape(lone_surrogate);
      const std::string_view name = fields_[wanted.fields[0]].name;
      if (keys_.size() < kMaxKeysShown) keys_.emplace_back(name.substr(0, wanted.matched), key);
    }
    if (!take(':')) fail("\":\"");
    member(key, wanted, depth);
  } while (take(','));
  if (!take('}')) fail(R"("," or "}")");
}

void JsonScanner::list(Wanted wanted, unsigned depth) {
  ++in_;
  if (take(']')) return;
  std::size_t index = 0;
  do {
    member(wanted.fields.empty() ? std::string() : std::to_string(index++), wanted, depth);
  } while (take(','));
  if (!take(']')) fail(R"("," or "]")");
}

void JsonScanner::member(std::string_view key, Wanted wanted, unsigned depth) {
  skip_blanks();
  if (wanted.fields.empty()) {
    value({}, depth);
  } else {
    wanted_member(key, wanted, depth);
  }
}

void JsonScanner::wanted_member(std::string_view key, Wanted wanted, unsigned depth) {
  // A chat asks for many fields, and few start like the key.
  const std::span<const std::uint8_t> candidates =
      wanted.matched == 0 && !key.empty() ? by_initial_[key[0] & 31] : wanted.fields;
  // The positions of the fields that are this member, and of those that lie inside it.
  std::uint8_t whole[kMaxFields];
  std::uint8_t deeper[kMaxFields];
  std::size_t whole_count = 0;
  std::size_t deeper_count = 0;
  for (const std::uint8_t position : candidates) {
    const Field& field = fields_[position];
    const std::string_view name = std::string_view(field.name).substr(wanted.matched);
    if (name.size() == key.size()) {
      if (name == key || (field.is_loose && equal_in_any_case(name, key))) whole[whole_count++] = position;
    } else if (name.size() > key.size() && name[key.size()] == '.' && name.starts_with(key)) {
      deeper[deeper_count++] = position;
    }
  }
  const Wanted inside{{deeper, deeper_count}, wanted.matched + key.size() + 1};
  if (whole_count == 0) {
    if (others_field_ && deeper_count == 0) {
      others_.append(fields_[wanted.fields[0]].name, 0, wanted.matched);
      others_.append(utf8::replace_invalid(key)).push_back('\0');
    }
    value(inside, depth);
    return;
  }
  const Value captured = capture(inside, depth);
  for (const std::uint8_t field : std::span(whole, whole_count)) {
    if (values_[field].kind != ValueKind::missing) {
      throw BadRecord("duplicate_field", "the record has the field " + quote(fields_[field].name) + " twice");
    }
    values_[field] = captured;
  }
}

Value JsonScanner::capture(Wanted inside, unsigned depth) {
  if (*in_ == '"') return {ValueKind::text, text_value()};
  const char* const from = in_;
  const ValueKind kind = value({}, depth);
  const auto size = static_cast<std::size_t>(in_ - from);
  const std::string_view json(static_cast<char*>(std::memmove(out_, from, size)), size);
  out_ += size;
  if (!inside.fields.empty()) {
    std::string& copy = copies_.emplace_back(kChunkPadding, '\0').append(json).append(kChunkPadding, '\0');
    const auto outer = std::pair(std::exchange(in_, &copy[kChunkPadding]), std::exchange(out_, copy.data()));
    value(inside, depth);
    std::tie(in_, out_) = outer;
  }
  return {kind, json};
}

std::string_view JsonScanner::text_value() {
  char* const start = out_;
  bool lone_surrogate = false;
  const std::string_view text = unescape(lone_surrogate);
  if (lone_surrogate) [[unlikely]] {
    if (!replace_invalid_) throw invalid_text(text.substr(utf8::valid_prefix(text)));
    repair_text(text).copy(start, text.size());  // A surrogate and U+FFFD both take three bytes.
    repaired_ = true;
  }
  return text;
}

std::string_view JsonScanner::unescape(bool& lone_surrogate) {
  const simd::Unescaped result = strings_.unescape(in_ + 1, out_);
  in_ = result.stop;
  if (*in_ != '"') fail_in_string();
  ++in_;
  lone_surrogate = result.lone_surrogate;
  return {std::exchange(out_, result.out_end), result.out_end};
}

void JsonScanner::skip_string() {
  for (in_ = strings_.find_special(in_ + 1); *in_ != '"'; in_ = strings_.find_special(in_)) {
    if (*in_ != '\\') fail_in_string();
    if (in_[1] == 'u' && std::all_of(in_ + 2, in_ + 6, is_hex_digit)) {
      in_ += 6;
    } else if (std::string_view("n\"\\/bfrt").find(in_[1]) != std::string_view::npos) {
      in_ += 2;
    } else {
      fail_in_string();
    }
  }
  ++in_;
}

void JsonScanner::number() {
  const auto digits = [this](std::string_view expected) {
    if (!is_ascii_digit(*in_)) fail(expected);
    while (is_ascii_digit(*in_)) ++in_;
  };
  if (take("NaN") || take("Infinity") || take("-Infinity")) return;
  if (*in_ == '-') ++in_;
  if (!take("0")) digits("a value");
  if (take(".")) digits("a digit");
  if (*in_ != 'e' && *in_ != 'E') return;
  in_ += in_[1] == '+' || in_[1] == '-' ? 2 : 1;
  digits("a digit");
}

bool JsonScanner::take(std::string_view word) {
  if (std::memcmp(in_, word.data(), word.size()) != 0) return false;
  in_ += word.size();
  return true;
}

bool JsonScanner::take(char c) {
  skip_blanks();
  if (*in_ != c) return false;
  ++in_;
  return true;
}

void JsonScanner::skip_blanks() {
  while (*in_ == ' ' || *in_ == '\n' || *in_ == '\r' || *in_ == '\t') ++in_;
}

void JsonScanner::fail(std::string_view expected) const {
  throw BadRecord("invalid_json",
                  in_ == end_ ? fmt::format("invalid JSON: the record ends where {} should follow", expected)
                              : fmt::format("invalid JSON: expected {} at byte {}, but found {}", expected,
                                            in_ - begin_ + 1, quote({in_, end_}, 24)));
}

void JsonScanner::fail_in_string() const {
  if (end_ - in_ <= (*in_ == '\r' ? 1 : 0)) {
    throw BadRecord("invalid_json",
                    "invalid JSON: the record ends inside a string; it is cut off, or has a raw line break");
  }
  throw BadRecord("invalid_json", fmt::format("invalid JSON: {} in a string at byte {}: {}",
                                              *in_ == '\\' ? "a bad escape" : "a raw control character",
                                              in_ - begin_ + 1, quote({in_, end_}, 12)));
}

void JsonScanner::fail_missing(const Field& field) const {
  std::vector<std::string> present;
  present.reserve(keys_.size());
  for (const auto& [path, key] : keys_) present.push_back(std::string(path).append(key.substr(0, 200)));
  throw missing_field(field, present);
}

}  // namespace tokenmill
