#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "records/record.h"
#include "simd/json_strings.h"

namespace tokenmill {

inline constexpr unsigned kMaxJsonDepth = 1000;

/// Checks JSON records in full and picks fields from them, in one pass. It accepts what Python's json module
/// does. Strings are unescaped in place, towards the front, so a huge record needs no second copy.
class JsonScanner {
 public:
  JsonScanner(std::span<const Field> fields, bool replace_invalid);

  /// Starts on valid UTF-8 that has kChunkPadding bytes on either side. Those before it and the first one
  /// after it are overwritten.
  void start(std::span<char> text);
  /// Whether another value follows.
  bool has_next();
  /// Reads an object; with `allow_string`, a string stands for an object that has only the first field.
  /// The values last until the next call. Throws BadRecord.
  std::span<const Value> next(bool allow_string);
  /// Whether next() has replaced a lone surrogate.
  bool repaired() const noexcept { return repaired_; }

 private:
  /// The fields whose names match the path so far, which is `matched` bytes long.
  struct Wanted {
    std::span<const std::uint8_t> fields{};
    std::size_t matched = 0;
  };

  ValueKind value(Wanted wanted, unsigned depth);
  void object(Wanted wanted, unsigned depth);
  void list(Wanted wanted, unsigned depth);
  void member(std::string_view key, Wanted wanted, unsigned depth);
  void wanted_member(std::string_view key, Wanted wanted, unsigned depth);
  Value capture(Wanted inside, unsigned depth);
  std::string_view text_value();
  std::string_view unescape(bool& lone_surrogate);
  void skip_string();
  void number();
  bool take(std::string_view word);
  bool take(char c);
  void skip_blanks();
  [[noreturn]] void fail(std::string_view expected) const;
  [[noreturn]] void fail_in_string() const;
  [[noreturn]] void fail_missing(const Field& field) const;

  const simd::JsonStrings& strings_ = simd::json_strings();
  std::span<const Field> fields_;
  bool replace_invalid_;
  const char* begin_ = nullptr;
  const char* in_ = nullptr;
  const char* end_ = nullptr;
  char* out_ = nullptr;
  /// The position of each field, but that of kOtherFields.
  std::vector<std::uint8_t> named_;
  /// The same by the low bits of a name's first byte, which are alike in either case.
  std::array<std::vector<std::uint8_t>, 32> by_initial_;
  std::optional<std::size_t> others_field_;
  std::string others_;
  std::vector<Value> values_;
  bool repaired_ = false;
  /// The first keys of the objects on the way to the fields, each with its path, for messages.
  std::vector<std::pair<std::string_view, std::string_view>> keys_;
  /// Of values that are wanted both whole and in part.
  std::deque<std::string> copies_;
};

}  // namespace tokenmill
