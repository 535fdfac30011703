// The numbers of the fields are those of parquet.thrift.

#include "records/parquet/page_header.h"

#include <algorithm>

#include "records/parquet/thrift.h"

namespace tokenmill::parquet {
namespace {

constexpr const char* kBadHeader = "a page's header is damaged";
constexpr std::size_t kUsualHeaderBytes = 1024;
constexpr std::size_t kMaxHeaderBytes = std::size_t{16} << 20;

std::uint32_t take_number(Thrift& thrift) {
  const std::int32_t number = thrift.int32();
  if (number < 0) throw damaged(kBadHeader);
  return static_cast<std::uint32_t>(number);
}

/// Reads the struct that only pages of one type have. Returns whether it has a count and an encoding.
bool parse_details(Thrift& thrift, PageHeader::Type type, PageHeader& header) {
  const bool is_v2 = type == PageHeader::kDataV2;
  std::optional<std::uint32_t> values;
  std::optional<std::uint32_t> encoding;
  thrift.each_field([&](int field) {
    if (field == 1) values = take_number(thrift);
    if (field == (is_v2 ? 4 : 2)) encoding = take_number(thrift);
    if (field == 3 && type == PageHeader::kData) header.level_encoding = take_number(thrift);
    if (field == 5 && is_v2) header.definition_bytes = take_number(thrift);
    if (field == 6 && is_v2) header.repetition_bytes = take_number(thrift);
    if (field == 7 && is_v2) header.is_compressed = thrift.boolean();
  });
  header.values = values.value_or(0);
  header.encoding = encoding.value_or(0);
  return values && encoding;
}

/// Returns the header's own size.
std::size_t parse_header(std::string_view bytes, PageHeader& header) {
  using enum PageHeader::Type;
  Thrift thrift(bytes, kBadHeader);
  unsigned required_fields = 0;
  bool has_details = false;
  thrift.each_field([&](int field) {
    if (field >= 1 && field <= 3) required_fields |= 1U << field;
    if (field == 1) header.type = take_number(thrift);
    if (field == 2) header.plain_bytes = take_number(thrift);
    if (field == 3) header.stored_bytes = take_number(thrift);
    if (field == 4) header.checksum = static_cast<std::uint32_t>(thrift.int32());
    for (const auto& [number, type] : {std::pair(5, kData), {7, kDictionary}, {8, kDataV2}}) {
      if (field == number && header.type == type) has_details = parse_details(thrift, type, header);
    }
  });
  // To pass over a page of rows would shift the later rows of its column.
  const std::uint32_t level_bytes = header.definition_bytes + header.repetition_bytes;
  if (required_fields != 0b1110 || has_details == (header.type == kIndex) ||
      level_bytes > std::min(header.stored_bytes, header.plain_bytes))
    throw damaged(kBadHeader);
  return bytes.size() - thrift.bytes_left();
}

}  // namespace

PageHeader::PageHeader(const File& file, std::uint64_t offset, std::uint64_t end) {
  if (offset == end) throw damaged("a column has fewer rows than its row group");
  // Only parsing tells a header's size, and its statistics may hold whole values.
  for (std::size_t size = kUsualHeaderBytes; body == 0; size *= 4) {
    std::string bytes(std::min<std::uint64_t>(size, end - offset), '\0');
    bytes.resize(file.read_at(bytes, offset));
    try {
      body = offset + parse_header(bytes, *this);
    } catch (const BadRecord&) {
      if (bytes.size() < size || size >= kMaxHeaderBytes) throw;
    }
  }
  if (stored_bytes > end - body) throw damaged("a page is longer than its column");
}

}  // namespace tokenmill::parquet
