#include "records/partition.h"

#include <charconv>
#include <cstdint>

#include "base/utf8.h"

namespace tokenmill {
namespace {

std::string without_percent_escapes(std::string_view text) {
  std::string plain;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const std::string_view digits = text.substr(at + 1, 2);
    std::uint8_t byte = 0;
    const bool is_escape =
        text[at] == '%' && std::from_chars(digits.begin(), digits.end(), byte, 16).ptr == digits.begin() + 2;
    plain += is_escape ? static_cast<char>(byte) : text[at];
    if (is_escape) at += 2;
  }
  return utf8::replace_invalid(plain);
}

}  // namespace

Partition::Partition(std::string_view path, std::shared_ptr<TextColumns> text_columns) {
  for (std::size_t slash = 0; (slash = path.find('/')) != path.npos; path.remove_prefix(slash + 1)) {
    const std::size_t equals = path.find('=');
    if (equals == 0 || equals > slash) continue;
    const std::string name = without_percent_escapes(path.substr(0, equals));
    const std::string text = without_percent_escapes(path.substr(equals + 1, slash - equals - 1));
    Cell& cell = columns_[name] = {};
    if (text == "__HIVE_DEFAULT_PARTITION__") continue;
    std::int32_t number = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    if (error != std::errc() || end != text.data() + text.size()) text_columns->insert(name);
    cell = {text, std::to_string(number)};
  }
  if (!empty()) text_columns_ = std::move(text_columns);
}

Value Partition::find(std::string_view column) const {
  const auto found = columns_.find(column);
  if (found == columns_.end()) return {};
  const Cell& cell = found->second;
  if (!cell.text) return {ValueKind::null, "null"};
  return text_columns_->contains(column) ? Value{ValueKind::text, *cell.text}
                                         : Value{ValueKind::number, cell.number};
}

Json Partition::to_json() const {
  Json json = Json::object();
  for (const auto& [name, cell] : columns_) {
    const Value value = find(name);
    json.set(name, value.kind == ValueKind::text ? Json(value.text) : Json::parse(value.text));
  }
  return json;
}

}  // namespace tokenmill
