// The numbers of the fields and types are those of Arrow's Message.fbs and Schema.fbs.

#include "records/parquet/stored_schema.h"

#include <algorithm>
#include <array>

#include "base/base64.h"
#include "records/parquet/cursor.h"

namespace tokenmill::parquet {
namespace {

/// A place in a FlatBuffer.
class FlatPlace {
 public:
  FlatPlace(std::string_view buffer, std::uint64_t at) : buffer_(buffer), at_(at) {}

  template <typename T>
  T number() const {
    return cursor().number<T>();
  }
  /// What the offset here points to: a table, a list or a text.
  FlatPlace target() const { return plus(number<std::uint32_t>()); }
  /// Of a table. Nothing if it has its default.
  std::optional<FlatPlace> field(unsigned position) const {
    const FlatPlace index = plus(-std::int64_t{number<std::int32_t>()});
    const unsigned entry = 4 + 2 * position;
    const unsigned offset =
        entry < index.number<std::uint16_t>() ? index.plus(entry).number<std::uint16_t>() : 0;
    return offset != 0 ? std::optional(plus(offset)) : std::nullopt;
  }
  FlatPlace target_of(unsigned position) const { return field(position).value_or(plus(INT64_MIN)).target(); }
  /// Of a list of tables.
  std::uint32_t size() const { return number<std::uint32_t>(); }
  FlatPlace item(std::int64_t position) const { return plus(4 + 4 * position).target(); }
  std::string_view text() const { return plus(4).cursor().take(size()); }

 private:
  FlatPlace plus(std::int64_t distance) const {
    return {buffer_, at_ + static_cast<std::uint64_t>(distance)};
  }
  Cursor cursor() const {
    Cursor bytes(buffer_, "its Arrow schema is damaged");
    bytes.take(at_);
    return bytes;
  }

  std::string_view buffer_;
  std::uint64_t at_;
};

bool is_plain_column(const FlatPlace& column) {
  // Integers, floats, and bytes and texts in their three layouts.
  constexpr std::array<std::uint8_t, 8> kPlainTypes{2, 3, 4, 5, 19, 20, 23, 24};
  constexpr std::uint32_t kMaxKeys = 64;
  const std::optional<FlatPlace> type = column.field(2);
  if (!type || std::ranges::count(kPlainTypes, type->number<std::uint8_t>()) == 0) return false;
  if (!column.field(6)) return true;
  const FlatPlace metadata = column.target_of(6);
  for (std::uint32_t i = 0; i < metadata.size(); ++i) {
    if (i == kMaxKeys || metadata.item(i).target_of(0).text() == "ARROW:extension:name") return false;
  }
  return true;
}

}  // namespace

std::vector<bool> plain_columns_of(std::string_view stored_schema) {
  const std::string message = decode_base64(stored_schema).value_or("");
  // Its length comes first, and before that a mark, except from the oldest writers.
  const FlatPlace start(message, message.starts_with("\xFF\xFF\xFF\xFF") ? 8 : 4);
  const FlatPlace columns = start.target().target_of(2).target_of(1);
  std::vector<bool> are_plain;
  // NOLINTNEXTLINE(performance-inefficient-vector-operation): the count is only what the file claims.
  for (std::uint32_t i = 0; i < columns.size(); ++i) are_plain.push_back(is_plain_column(columns.item(i)));
  return are_plain;
}

}  // namespace tokenmill::parquet
