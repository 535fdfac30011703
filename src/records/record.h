#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace tokenmill {

/// What an encoder asks of each record. Dots in the name lead into nested objects and lists.
struct Field {
  std::string name;
  bool required = true;
  /// For a name that is only a guess at a layout. It matches in any case, and an Arrow struct under it loses
  /// its null members, since Arrow gives every struct the keys of all.
  bool is_loose = false;
  /// Where users name it, for the remedy if it is missing.
  const char* named = "with ‹--field›";
  /// Of the first field: a JSON record may be a bare list, which is then this field's value.
  bool takes_bare_list = false;
  /// Whether the user has asked for it by name, so that it is no guess or default.
  bool is_named_by_user = false;
  /// Of the first field: it holds a protein, so a text file of several lines is not one value.
  bool holds_residues = false;
  /// Other names for it. The first that a record has a value for counts.
  std::vector<std::string> fallbacks{};
};

/// No record has a field of this name. Its value is a text with the names of all fields that no other Field
/// asks for, each followed by a zero byte.
inline constexpr std::string_view kOtherFields = "(other fields)";

inline constexpr std::size_t kMaxFields = 192;

enum class ValueKind : std::uint8_t { missing, null, text, number, boolean, list, object };

struct Value {
  ValueKind kind = ValueKind::missing;
  /// Valid UTF-8: the text itself, or else the value as JSON.
  std::string_view text;
};

/// One input item. Its values are in the order of the fields, and are valid only during the call that gets
/// it.
struct Record {
  std::uint64_t line;
  std::span<const Value> values;
};

/// A fault that costs a record, or the rest of a file, but need not stop the build. what() is the cause.
class BadRecord : public std::runtime_error {
 public:
  /// `reason` is a literal: the name under which such records are counted. `remedy` is half a sentence.
  BadRecord(const char* reason, const std::string& cause, const std::string& remedy = {})
      : std::runtime_error(cause),
        lacks_end(reason == std::string_view("cut_off")),
        reason_(reason),
        remedy_(remedy) {}

  /// Where in the stored bytes a decompressor gave up.
  std::optional<std::uint64_t> offset;
  /// Whether more was meant to follow the file's end, so that the loss is unknown.
  bool lacks_end = false;

  struct Start {
    std::uint64_t stored = 0;
    std::uint64_t unpacked = 0;
  };
  /// Where the damaged frame starts, if some of its text has been given. A frame's checksum comes last, so
  /// any of that text may be altered.
  std::optional<Start> suspect;

  const char* reason() const noexcept { return reason_; }
  std::string_view remedy() const noexcept { return remedy_.what(); }

 private:
  const char* reason_;
  /// Unlike a string, it can be copied without throwing.
  std::runtime_error remedy_;
};

/// Takes the records of a chunk, in order.
class RecordSink {
 public:
  /// May throw BadRecord, which the parser hands to reject().
  virtual void accept(const Record& record) = 0;
  virtual void reject(std::uint64_t line, const BadRecord& fault) = 0;
  /// Notes something for the build's record counts that is not a dropped record.
  virtual void count(std::string_view name, std::uint64_t count) = 0;

 protected:
  ~RecordSink() = default;
};

/// "a number", "a list".
std::string_view describe(ValueKind kind);

/// By the first character of a JSON value.
ValueKind kind_of_json(std::string_view json);

BadRecord missing_field(const Field& field, std::span<const std::string> present);
/// For a field whose value is not of the kind that `expected` describes.
BadRecord wrong_type(std::string_view field, const Value& value, std::string_view expected);
BadRecord too_large(std::uint64_t limit);
/// `bytes` start with the sequence that is not UTF-8.
BadRecord invalid_text(std::string_view bytes);

/// Replaces each encoded surrogate, and each other invalid sequence, with one U+FFFD.
std::string repair_text(std::string_view bytes);

/// The position of the column that a field names: exactly, or else apart from case, spaces and underscores.
/// Returns names.size() if there is none. Throws BadRecord if there are two.
std::size_t find_column(std::span<const std::string> names, std::string_view field);

/// The value for kOtherFields in a table whose columns at the positions `read` are asked for.
std::string other_columns(std::span<const std::string> names, std::span<const std::size_t> read);

}  // namespace tokenmill
