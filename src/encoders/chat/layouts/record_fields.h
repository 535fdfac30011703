#pragma once

#include <span>
#include <string>
#include <vector>

#include "encoders/chat/layouts/spellings.h"
#include "encoders/row_options.h"
#include "records/record.h"

namespace tokenmill::chat {

/// The fields to ask of each record, with the user's renames, and what each means.
class FieldTable {
 public:
  /// Throws std::invalid_argument.
  FieldTable(const ChatOptions& options, std::span<const std::string> keep);

  const std::vector<Field>& fields() const { return fields_; }

 private:
  friend class RecordFields;

  /// The last is kOtherFields, which has no spelling.
  std::vector<Field> fields_;
  std::vector<FieldSpelling> spellings_;
  /// Whether --keep stores it as a column.
  std::vector<bool> is_kept_;
};

/// The fields that one record has. It knows which of them were taken. Its methods throw BadRecord.
class RecordFields {
 public:
  struct Entry {
    /// As the record has it.
    std::string_view name;
    FieldSpelling spelling;
    Data value;
    bool is_kept = false;
    bool is_taken = false;
  };

  /// `values` are those of the table's fields. Names the others in `notes`.
  RecordFields(const FieldTable& table, std::span<const Value> values, Arena& arena, Notes& notes);

  /// The field of the best standing, or null. An empty one gives way to an alias that is not.
  Entry* find(Meaning meaning);
  /// By the name that it is read as.
  Entry* find(std::string_view spelling);

  /// Absent for null.
  static Data take(Entry* entry);
  Data take(Meaning meaning) { return take(find(meaning)); }
  bool has(Meaning meaning);

  bool had_envelope() const { return had_envelope_; }

  std::span<Entry> all() { return entries_; }

 private:
  bool is_envelope(Entry& entry, Arena& arena);
  void open_envelope(Entry envelope, Arena& arena, Notes& notes);

  std::vector<Entry> entries_;
  bool had_envelope_ = false;
};

}  // namespace tokenmill::chat
