#pragma once
// A record's values by name, as templates and tasks see them.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "records/record.h"
#include "tokenmill/dataset.h"

namespace tokenmill {

/// The names that a build uses. Adding one returns the variable's number, which is the same for a name that
/// is known already.
class Variables {
 public:
  struct Variable {
    std::string name;
    /// Positions in fields(). The first that a record has gives the value.
    std::vector<std::size_t> fields;
    std::optional<Column> column;
  };

  /// These two exist from the start, without fields.
  static constexpr std::size_t kLabel = 0;
  static constexpr std::size_t kIdx = 1;

  /// A field that each record must have. It is stored as text.
  std::size_t require(std::string_view name);
  /// One that layouts spell differently, or that a task may fill in itself.
  std::size_t look_for(std::string_view name, std::string_view other_spelling = {});
  /// A value that the task makes, stored as text or as an integer.
  std::size_t derive(std::string_view name, ColumnLayout layout = ColumnLayout::text);
  /// One that only the encoder reads: it is not stored, and templates cannot name it.
  std::size_t hidden(std::string_view field, std::string_view other_spelling = {});

  /// Gives a variable one more field, unless that has no name.
  void read_from(std::size_t variable, const Field& field);

  const std::vector<Variable>& all() const { return all_; }
  const std::vector<Field>& fields() const { return fields_; }

 private:
  std::size_t add(std::string_view name, std::optional<ColumnLayout> stored_as,
                  std::initializer_list<Field> fields);

  std::vector<Variable> all_{{"label", {}, {}}, {"idx", {}, {}}};
  std::vector<Field> fields_;
};

/// What is done to each string before a template shows it.
struct Cleaning {
  /// Takes the brackets off task tokens.
  bool disarms = false;
  /// In code points; 0 for no limit.
  std::uint64_t max_chars = 0;
};

/// Is added to the record counts only once the whole record is kept.
struct Tally {
  std::uint64_t text_bytes = 0;
  std::uint64_t cut_fields = 0;
  std::uint64_t cut_rows = 0;
  std::uint64_t cut_tokens = 0;
  std::uint64_t special_tokens = 0;
  std::uint64_t trained_tokens = 0;
  std::uint64_t unlabelled = 0;
  std::uint64_t minus_one_labels = 0;
};

/// The values for one row. It borrows from the record, and from what is passed to set().
class Example {
 public:
  Example(const Variables& variables, const Record& record, const Cleaning& cleaning);

  /// As the record or the task gave it.
  const Value& source(std::size_t variable) const { return entries_[variable].source; }
  bool has(std::size_t variable) const { return source(variable).kind > ValueKind::null; }
  /// As a template shows it. It lasts until the variable is changed. Throws BadRecord if it is missing.
  std::string_view text(std::size_t variable);
  /// These throw BadRecord for a value of another type.
  std::int64_t integer(std::size_t variable) const;
  [[noreturn]] void refuse(std::size_t variable, std::string_view expected) const;

  /// Stands in for what the record has.
  void set(std::size_t variable, Value source);
  /// For text that is made of cleaned text. A variable without a field is also stored as this.
  void show(std::size_t variable, std::string text);

  void clean(std::string& text);
  /// Shortens to `max_chars` code points, unless that is 0.
  std::string_view cut(std::string_view text, std::uint64_t max_chars);

  Tally tally;

 private:
  struct Entry {
    Value source;
    std::optional<std::string_view> shown;
    std::string changed;
  };

  const Variables& variables_;
  Cleaning cleaning_;
  std::vector<Entry> entries_;
};

/// Replaces in one pass, as Python's str.replace does.
void replace_all(std::string& text, std::string_view old, std::string_view with);

/// A whole number, also as text or as a float, as tables hold them.
std::optional<std::int64_t> as_integer(const Value& value);

}  // namespace tokenmill
