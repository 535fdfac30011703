#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "base/json.h"
#include "store/record_counts.h"

namespace tokenmill {

/// What became of some rows.
struct RowCounts {
  /// A record counts with its first row.
  RecordCounts records;
  /// The rows that were dropped, by reason, and the operation's own counts.
  RecordCounts rows;
  /// By reason: the count of rows that were changed, and the first rows that were dropped or changed.
  std::map<std::string, std::uint64_t> edited;
  std::map<std::string, Json::Array> examples;

  void add(const RowCounts& later);

  /// Adds its members to an entry of the history.
  void describe(Json& step) const;
  /// Adds them to a checkpoint, and reads them from one.
  void add_to(Json& checkpoint) const;
  static RowCounts from_json(const Json& checkpoint);
};

}  // namespace tokenmill
