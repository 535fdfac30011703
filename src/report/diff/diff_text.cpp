#include <fmt/format.h>

#include "base/printable.h"
#include "base/text.h"
#include "report/diff/diff.h"

namespace tokenmill::diff {
namespace {

constexpr std::size_t kNumbersWritten = 8;
constexpr std::size_t kBytesWritten = 200;
constexpr std::pair<const char*, const char*> kKeysAndNames[] = {{"a", "A"}, {"b", "B"}};

std::string labelled(std::string_view label, std::string_view text) {
  return fmt::format("{:10} {}\n", label, text);
}

std::string written_place(const Json& place) {
  std::string row = fmt::format("row {}", place["row"].as_count());
  if (place["file"].is_null()) return row;
  return fmt::format("{} ({}:{})", row, printable(place["file"].as_string()), place["line"].as_count());
}

/// As `[13, 198] ".\n"`.
std::string written_stretch(const Json& stretch) {
  const std::uint64_t size = stretch["size"].as_count();
  if (size == 0) return "nothing";
  std::string text = stretch["text"].is_string() ? quote(stretch["text"].as_string(), kBytesWritten) : "";
  if (stretch["values"].is_null()) return size > Change::kMaxValues ? text + "..." : text;
  std::vector<std::string> numbers;
  for (const Json& value : stretch["values"].as_array()) {
    if (numbers.size() < kNumbersWritten) numbers.push_back(value.dump());
  }
  if (size > numbers.size()) numbers.push_back(fmt::format("... {} in all", with_commas(size)));
  return fmt::format("[{}]{}{}", fmt::join(numbers, ", "), text.empty() ? "" : " ", text);
}

std::string written_verdict(const Json& report) {
  const std::uint64_t paired = report["paired_rows"].as_count();
  std::vector<std::string> columns;
  for (const auto& [name, rows] : report["columns"].as_object()) {
    if (report["differing_rows"].as_count() == 0) {
      columns.push_back(printable(name));
    } else {
      columns.push_back(printable(name) + " in " + with_commas(rows.as_count()));
    }
  }
  const std::string list = columns.empty() ? "no column" : fmt::format("{}", fmt::join(columns, ", "));
  if (report["equal"].as_bool()) return labelled("equal", count_of(paired, "row") + ", in " + list);
  return labelled(
      "differ",
      fmt::format("{} of {}{}: {}", with_commas(report["differing_rows"].as_count()), count_of(paired, "row"),
                  report["paired_by"] == Json("origin") ? ", paired by origin" : "", list));
}

std::string written_first(const Json& first) {
  const std::string one = written_place(first["a"]);
  const std::string other = written_place(first["b"]);
  std::string text = labelled("first", one == other ? one : one + " of A, " + other + " of B");
  for (const Json& column : first["columns"].as_array()) {
    text += labelled("", fmt::format("{} at {}: {} -> {}", printable(column["column"].as_string()),
                                     column["position"].as_count(), written_stretch(column["a"]),
                                     written_stretch(column["b"])));
    for (const auto& [key, name] : kKeysAndNames) {
      if (column[key]["context"].is_null()) continue;
      const Json::Array& parts = column[key]["context"].as_array();
      text += labelled("", fmt::format("  {}  {}«{}»{}", name, printable(parts[0].as_string()),
                                       printable(parts[1].as_string()), printable(parts[2].as_string())));
      if (column["a"]["context"] == column["b"]["context"]) break;
    }
  }
  return text;
}

std::string written_mismatches(const Json& report) {
  std::string text;
  for (const Json& mismatch : report["mismatches"].as_array())
    text += labelled("differ", mismatch.as_string());
  return text;
}

}  // namespace

std::string to_text(const Json& report) {
  if (report.contains("splits")) {
    std::string text = written_mismatches(report);
    for (const auto& [name, split] : report["splits"].as_object())
      text += labelled("split", printable(name)) + to_text(split);
    return text;
  }
  std::string text = written_verdict(report) + written_mismatches(report);
  for (const auto& [key, name] : kKeysAndNames) {
    if (report[key]["first_lone"].is_null()) continue;
    text += labelled(std::string("only in ") + name, count_of(report[key]["lone_rows"].as_count(), "row") +
                                                         ", the first " +
                                                         written_place(report[key]["first_lone"]));
  }
  const char* label = "commonest";
  for (const Json& change : report["commonest"].as_array()) {
    text += labelled(
        std::exchange(label, ""),
        fmt::format("{}{}, {}: {} -> {}", report["commonest_is_exact"].as_bool() ? "" : "at least ",
                    count_of(change["rows"].as_count(), "row"), printable(change["column"].as_string()),
                    written_stretch(change["a"]), written_stretch(change["b"])));
  }
  if (!report["first"].is_null()) text += written_first(report["first"]);
  for (const Json& note : report["notes"].as_array()) text += labelled("note", note.as_string());
  return text;
}

}  // namespace tokenmill::diff
