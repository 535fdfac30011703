#include "store/record_counts.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/printable.h"
#include "base/text.h"
#include "base/utf8.h"
#include "tokenmill/error.h"

namespace tokenmill {
namespace {

std::string describe_drops(const RecordCounts& record_counts) {
  std::string text;
  for (const auto& [reason, dropped] : record_counts.dropped) {
    text += fmt::format("{}{} {} (first at {})", text.empty() ? "" : ", ", with_commas(dropped.count), reason,
                        printable(dropped.first));
  }
  return text;
}

/// Of "file:line", or of a file alone.
std::string file_of(const std::string& place) {
  const std::size_t colon = place.find_last_not_of("0123456789");
  return colon != place.npos && place[colon] == ':' ? place.substr(0, colon) : place;
}

/// Nothing tells how much a file lacks that is cut off, so that counts as a file of average size.
double unread_fraction(const RecordCounts& record_counts, std::size_t inputs, std::uint64_t bytes) {
  const auto count = [&](std::string_view name) {
    const auto found = record_counts.counts.find(name);
    return found == record_counts.counts.end() ? 0 : static_cast<double>(found->second);
  };
  const auto files = static_cast<double>(inputs);
  const double unread_files =
      std::min(1.0, count(kUnreadBytes) / std::max(1.0, static_cast<double>(bytes))) * files;
  return (unread_files + count(kFilesCutOff)) / (files + count(kFilesCutOff));
}

}  // namespace

std::uint64_t RecordCounts::read() const {
  std::uint64_t total = kept;
  for (const auto& [reason, records] : dropped) total += records.count;
  return total;
}

void RecordCounts::count_unread(std::string_view field, std::uint64_t records) {
  auto known = unread_fields.find(field);
  if (known == unread_fields.end()) known = unread_fields.emplace(utf8::replace_invalid(field), 0).first;
  known->second += records;
  if (unread_fields.size() > kMaxUnreadFields) unread_fields.erase(std::prev(unread_fields.end()));
}

void RecordCounts::add(const RecordCounts& later) {
  kept += later.kept;
  bad += later.bad;
  text_bytes += later.text_bytes;
  tokens += later.tokens;
  for (const auto& [reason, records] : later.dropped) {
    dropped.try_emplace(reason, Dropped{0, records.first}).first->second.count += records.count;
  }
  if (date.empty()) date = later.date;
  for (const auto& [name, number] : later.counts) counts[name] += number;
  for (const auto& [format, files] : later.formats) formats[format] += files;
  for (const auto& [field, records] : later.unread_fields) count_unread(field, records);
}

void RecordCounts::check(const std::string& first_input, std::size_t inputs, std::uint64_t bytes,
                         std::optional<double> max_bad_share) const {
  const std::string name = inputs == 1 ? first_input : first_input + " and the other inputs";
  if (read() == 0) throw DataError(name, 0, "there are no records");
  if (kept == 0)
    throw DataError(name, 0, "no record is left: " + describe_drops(*this),
                    dropped.size() == 1 && dropped.contains("undesirable")
                        ? "Pass ‹--unpaired› to keep them, with their label."
                        : "Check ‹--field› and ‹--input-format›.");
  constexpr double kUsualFraction = 0.1;
  const double unread = unread_fraction(*this, inputs, bytes);
  // A handful of faults says little about a share.
  const double allowed = max_bad_share.value_or(bad <= 10 && unread <= kUsualFraction ? 0.5 : kUsualFraction);
  const double of_read = static_cast<double>(bad) / static_cast<double>(read());
  const double lost = unread + (1 - unread) * of_read;
  if (lost <= allowed) return;
  if (of_read <= allowed) {
    // The first input may well be sound.
    const auto lost_file = std::ranges::find_if(dropped, [](const auto& each) {
      return each.first == "cut_off" || each.first == "damaged_file" || each.first == "unreadable_file";
    });
    throw DataError(lost_file == dropped.end() ? name : file_of(lost_file->second.first), 0,
                    fmt::format("{} {:.0f}% of the input is lost, which is more than {:g}%: {}",
                                counts.contains(kFilesCutOff)
                                    ? "counting one file of average size for each that is cut off,"
                                    : "about",
                                std::ceil(100 * lost), 100 * allowed, describe_drops(*this)),
                    "Copy or download those files again, or raise ‹--max-bad-share›.");
  }
  throw DataError(name, 0,
                  fmt::format("{} of {} are bad, which is more than {:g}%: {}", with_commas(bad),
                              count_of(read(), "record"), 100 * allowed, describe_drops(*this)),
                  "Build without ‹--bad-records skip› to see the first cause, or raise ‹--max-bad-share›.");
}

Json RecordCounts::to_json() const {
  Json::Object by_reason;
  Json::Object first;
  for (const auto& [reason, records] : dropped) {
    by_reason.emplace_back(reason, records.count);
    first.emplace_back(reason, utf8::replace_invalid(records.first));
  }
  Json json = Json::object({{"read", read()},
                            {"kept", kept},
                            {"dropped", by_reason},
                            {"first_dropped", first},
                            {"bad", bad},
                            {"text_bytes", text_bytes},
                            {"tokens", tokens},
                            {"counts", Json::Object(counts.begin(), counts.end())}});
  if (!date.empty()) json.set("date", date);
  if (!formats.empty()) json.set("formats", Json::Object(formats.begin(), formats.end()));
  if (!unread_fields.empty())
    json.set("unread_fields", Json::Object(unread_fields.begin(), unread_fields.end()));
  return json;
}

RecordCounts RecordCounts::from_json(const Json& json) {
  RecordCounts record_counts;
  if (json.is_null()) return record_counts;
  record_counts.kept = json.at("kept").as_count();
  record_counts.date = json["date"].string_or("");
  record_counts.bad = json.at("bad").as_count();
  record_counts.text_bytes = json.at("text_bytes").as_count();
  record_counts.tokens = json.at("tokens").as_count();
  for (const auto& [reason, count] : json.at("dropped").as_object()) {
    record_counts.dropped[reason] = {count.as_count(), json["first_dropped"][reason].string_or("")};
  }
  for (const auto& [name, count] : json.at("counts").as_object())
    record_counts.counts[name] = count.as_count();
  if (json.contains("formats")) {
    for (const auto& [format, files] : json["formats"].as_object())
      record_counts.formats[format] = files.as_count();
  }
  if (json.contains("unread_fields")) {
    for (const auto& [field, records] : json["unread_fields"].as_object())
      record_counts.count_unread(field, records.as_count());
  }
  return record_counts;
}

}  // namespace tokenmill
