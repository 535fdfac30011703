#include "records/parquet/thrift.h"

#include <utility>

namespace tokenmill::parquet {
namespace {

constexpr unsigned kMaxDepth = 64;

}  // namespace

Thrift::Type Thrift::take_type(Type first, Type last) {
  bytes_.require(first <= type_ && type_ <= last);
  return std::exchange(type_, Type::none);
}

void Thrift::each_field(FunctionRef<void(int)> visit) {
  take_type(Type::structure, Type::structure);
  std::int16_t field = 0;
  for (unsigned head = 0; (head = bytes_.number<std::uint8_t>()) != 0;) {
    // The high bits count on from the last field. Without them, its number follows.
    type_ = Type::i16;
    field = static_cast<std::int16_t>(head < 16 ? integer() : field + (head >> 4));
    type_ = static_cast<Type>(head & 15);
    bytes_.require(type_ != Type::none);
    visit(field);
    skip();
  }
}

void Thrift::each_item(FunctionRef<void()> visit) {
  take_type(Type::list, Type::set);
  const unsigned head = bytes_.number<std::uint8_t>();
  for (std::uint64_t left = head >> 4 == 15 ? bytes_.varint() : head >> 4; left != 0; --left)
    visit_item(head & 15, visit);
}

/// Each item has at least one byte, so no count can make for a long loop.
void Thrift::visit_item(unsigned type, FunctionRef<void()> visit) {
  type_ = static_cast<Type>(type);
  bytes_.require(type_ != Type::none);
  if (type_ <= Type::no) type_ = Type::i8;
  visit();
  skip();
}

std::int64_t Thrift::integer() {
  if (take_type(Type::i8, Type::i64) == Type::i8) return bytes_.number<std::int8_t>();
  const std::uint64_t zigzag = bytes_.varint();
  return static_cast<std::int64_t>((zigzag >> 1) ^ -(zigzag & 1));
}

std::int32_t Thrift::int32() {
  bytes_.require(type_ == Type::i32);
  return static_cast<std::int32_t>(integer());
}

std::uint64_t Thrift::count() {
  const std::int64_t value = integer();
  bytes_.require(value >= 0);
  return static_cast<std::uint64_t>(value);
}

bool Thrift::boolean() { return take_type(Type::yes, Type::no) == Type::yes; }

std::string_view Thrift::text() {
  take_type(Type::text, Type::text);
  return bytes_.take(bytes_.varint());
}

void Thrift::skip() {
  bytes_.require(++depth_ < kMaxDepth && type_ <= Type::uuid);
  if (type_ >= Type::i8 && type_ <= Type::i64) {
    integer();
  } else if (type_ == Type::real || type_ == Type::uuid) {
    bytes_.take(type_ == Type::real ? 8 : 16);
  } else if (type_ == Type::text) {
    text();
  } else if (type_ == Type::list || type_ == Type::set) {
    each_item([] {});
  } else if (type_ == Type::structure) {
    each_field([](int /*field*/) {});
  } else if (type_ == Type::map) {
    std::uint64_t left = bytes_.varint();
    for (const unsigned types = left != 0 ? bytes_.number<std::uint8_t>() : 0; left != 0; --left) {
      visit_item(types >> 4, [] {});
      visit_item(types & 15, [] {});
    }
  }
  type_ = Type::none;
  --depth_;
}

}  // namespace tokenmill::parquet
