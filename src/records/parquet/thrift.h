#pragma once

#include <cstdint>
#include <string_view>

#include "base/function_ref.h"
#include "records/parquet/cursor.h"

namespace tokenmill::parquet {

/// Reads a struct in Thrift's compact protocol, as footers and page headers are written. It allocates
/// nothing. Each call takes the value at hand, and throws BadRecord if that is damaged or of another type.
class Thrift {
 public:
  Thrift(std::string_view bytes, const char* cause) : bytes_(bytes, cause) {}

  /// Calls `visit` with the number of each field. A value that it does not take is skipped.
  void each_field(FunctionRef<void(int)> visit);
  void each_item(FunctionRef<void()> visit);
  /// Of any width.
  std::int64_t integer();
  std::int32_t int32();
  /// An integer that is not negative.
  std::uint64_t count();
  bool boolean();
  std::string_view text();

  std::size_t bytes_left() const noexcept { return bytes_.rest().size(); }

 private:
  enum class Type : std::uint8_t {
    none,
    yes,
    no,
    i8,
    i16,
    i32,
    i64,
    real,
    text,
    list,
    set,
    map,
    structure,
    uuid
  };

  Type take_type(Type first, Type last);
  void visit_item(unsigned type, FunctionRef<void()> visit);
  void skip();

  Cursor bytes_;
  /// Of the value at hand.
  Type type_ = Type::structure;
  unsigned depth_ = 0;
};

}  // namespace tokenmill::parquet
