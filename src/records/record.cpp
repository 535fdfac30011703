#include "records/record.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/printable.h"
#include "base/text.h"
#include "base/utf8.h"

namespace tokenmill {
namespace {

bool starts_with_surrogate(std::string_view bytes) {
  return bytes.size() >= 3 && bytes[0] == '\xED' && (bytes[1] & 0xE0) == 0xA0 &&
         utf8::is_continuation(bytes[2]);
}

std::string fold(std::string_view name) {
  std::string folded = ascii_lower(name);
  for (const std::string_view blank : {"\xC2\xA0", "\xEF\xBB\xBF"}) {
    for (std::size_t at = 0; (at = folded.find(blank)) != folded.npos;) folded.erase(at, blank.size());
  }
  std::erase_if(folded, [](char c) { return c == ' ' || c == '\t' || c == '_' || c == '-'; });
  return folded;
}

}  // namespace

std::string_view describe(ValueKind kind) {
  constexpr std::array kNames{"missing", "null", "text", "a number", "a boolean", "a list", "an object"};
  return kNames.at(static_cast<std::size_t>(kind));
}

ValueKind kind_of_json(std::string_view json) {
  if (json.empty() || json[0] == 'n') return ValueKind::null;
  if (json[0] == 't' || json[0] == 'f') return ValueKind::boolean;
  if (json[0] == '"') return ValueKind::text;
  return json[0] == '[' ? ValueKind::list : json[0] == '{' ? ValueKind::object : ValueKind::number;
}

BadRecord missing_field(const Field& field, std::span<const std::string> present) {
  if (present.empty())
    return {"missing_field", "no field " + quote(field.name) + "; this record has no fields"};
  const auto is_chat = [](const std::string& name) { return name == "messages" || name == "conversations"; };
  return {"missing_field",
          fmt::format("no field {}; this record has {}", quote(field.name), quote_list(present)),
          field.name == "text" && std::ranges::any_of(present, is_chat)
              ? "Conversations need a build with ‹--as chat›"
              : std::string("Name one of those ") + field.named};
}

BadRecord wrong_type(std::string_view field, const Value& value, std::string_view expected) {
  if (value.kind == ValueKind::null || value.kind == ValueKind::missing) {
    return {"null", fmt::format("the field {} is {}", quote(field), describe(value.kind))};
  }
  const bool nested = value.kind == ValueKind::list || value.kind == ValueKind::object;
  return {"wrong_type",
          fmt::format("the field {} is {}, not {}: {}", quote(field), describe(value.kind), expected,
                      quote(value.text, 60)),
          nested ? fmt::format("Name a part of it, as in ‹--field {}.{}›", printable(field),
                               value.kind == ValueKind::list ? "0" : "NAME")
                 : ""};
}

BadRecord too_large(std::uint64_t limit) {
  return {"too_large", "the record is larger than the limit of " + format_bytes(limit),
          "Check ‹--input-format›, raise ‹--max-record-size› or ‹--memory›"};
}

BadRecord invalid_text(std::string_view bytes) {
  if (starts_with_surrogate(bytes)) {
    return {"lone_surrogate",
            fmt::format("the text has a lone surrogate, \\u{:04x}, which is half a character",
                        static_cast<unsigned>(utf8::decode(bytes.data()).value)),
            "Pass ‹--replace-invalid› to put U+FFFD in its place"};
  }
  return {"invalid_utf8",
          fmt::format("invalid UTF-8: byte 0x{:02X} at {}", static_cast<unsigned char>(bytes[0]),
                      quote(bytes.substr(0, bytes.find('\n')), 24)),
          "Name the file's encoding, as in ‹--encoding windows-1252›, pass ‹--replace-invalid› to put U+FFFD "
          "there"};
}

std::string repair_text(std::string_view bytes) {
  std::string out;
  while (true) {
    const std::size_t valid = utf8::valid_prefix(bytes);
    out += bytes.substr(0, valid);
    bytes.remove_prefix(valid);
    if (bytes.empty()) return out;
    out += utf8::kReplacement;
    bytes.remove_prefix(starts_with_surrogate(bytes) ? 3 : utf8::first_sequence(bytes).size);
  }
}

std::size_t find_column(std::span<const std::string> names, std::string_view field) {
  const std::string folded = fold(field);
  for (const bool exact : {true, false}) {
    const auto matches = [&](const std::string& name) {
      return exact ? name == field : fold(name) == folded;
    };
    const auto found = std::ranges::find_if(names, matches);
    if (found == names.end()) continue;
    if (std::any_of(found + 1, names.end(), matches)) {
      throw BadRecord("duplicate_field",
                      fmt::format("two columns could be {}: {}", quote(field), quote_list(names)),
                      "Rename one");
    }
    return static_cast<std::size_t>(found - names.begin());
  }
  return names.size();
}

std::string other_columns(std::span<const std::string> names, std::span<const std::size_t> read) {
  std::string others;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (std::ranges::count(read, i) == 0) others.append(names[i]).push_back('\0');
  }
  return utf8::replace_invalid(others);
}

}  // namespace tokenmill
