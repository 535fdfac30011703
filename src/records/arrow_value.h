#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "records/arrow_abi.h"
#include "records/record.h"

namespace tokenmill {

/// One element of a valid Arrow array.
class ArrowValue {
 public:
  ArrowValue(const ArrowSchema& schema, const ArrowArray& array, std::int64_t index);

  /// A struct's member, by position.
  ArrowValue member(std::int64_t position) const;

  struct Reading {
    bool omits_null_members = false;
    bool replace_invalid = false;
  };
  /// What a dotted path of names and list positions leads to, which may be missing. A null on the way is the
  /// result. Text is borrowed from the array, and anything else is written to `storage`. Throws BadRecord for
  /// a type that JSON has no form for.
  Value find(std::string_view path, const Reading& reading, std::string& storage) const;

 private:
  template <typename T>
  T load(int buffer, std::int64_t ahead = 0) const {
    return static_cast<const T*>(array_->buffers[buffer])[index_ + ahead];
  }
  bool bit(int buffer) const;
  bool is_null() const;
  std::optional<std::string_view> text() const;
  /// Whether its text is JSON. `datasets` stores values of mixed types so.
  bool is_json() const;
  /// A list's positions in its child.
  std::optional<std::pair<std::int64_t, std::int64_t>> items() const;
  ArrowValue item(std::int64_t position) const {
    return {*schema_->children[0], *array_->children[0], position};
  }
  template <typename Visit>
  bool visit_number(Visit visit) const;
  void append_json(std::string& out, const Reading& reading) const;

  const ArrowSchema* schema_;
  const ArrowArray* array_;
  std::string_view format_;
  /// The array's offset included.
  std::int64_t index_;
};

}  // namespace tokenmill
