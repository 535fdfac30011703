#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "base/json.h"

namespace tokenmill {

/// Counts of what a fault has cost beyond its record: the stored bytes after it, and the files whose size is
/// unknown because their end is missing.
inline constexpr std::string_view kUnreadBytes = "unread_bytes";
inline constexpr std::string_view kFilesCutOff = "files_cut_off";

/// What became of the records: each one read is kept, or dropped for one reason.
struct RecordCounts {
  struct Dropped {
    std::uint64_t count = 0;
    /// As "file:line".
    std::string first;
  };

  std::uint64_t kept = 0;
  std::map<std::string, Dropped, std::less<>> dropped;
  /// How many of the dropped ones were faulty, and not just unwanted.
  std::uint64_t bad = 0;
  /// The bytes of text that were encoded, and the ids stored for them.
  std::uint64_t text_bytes = 0;
  std::uint64_t tokens = 0;
  /// Other things that users should know of, such as cut documents.
  std::map<std::string, std::uint64_t, std::less<>> counts;
  /// For each field that the rows lack, the records that have it. Only the first kMaxUnreadFields names in
  /// sorted order are kept, which does not depend on how the records were shared out.
  std::map<std::string, std::uint64_t, std::less<>> unread_fields;
  /// For each Source::format, the count of files that were read in it.
  std::map<std::string, std::uint64_t, std::less<>> formats;

  /// The local time that a chat template was told, if it asked.
  std::string date;

  static constexpr std::size_t kMaxUnreadFields = 200;

  std::uint64_t read() const;
  /// A count of 0 leaves no trace.
  void count(std::string_view name, std::uint64_t count = 1) {
    if (count != 0) counts[std::string(name)] += count;
  }
  void count_unread(std::string_view field, std::uint64_t records = 1);
  /// Adds the counts of later records.
  void add(const RecordCounts& later);

  /// Throws DataError if what is left of a build's inputs is unlikely to be what the user wants.
  /// `bytes` is the size of them all, as stored.
  void check(const std::string& first_input, std::size_t inputs, std::uint64_t bytes,
             std::optional<double> max_bad_share) const;

  Json to_json() const;
  /// Null gives empty counts. Throws JsonError.
  static RecordCounts from_json(const Json& json);
};

}  // namespace tokenmill
