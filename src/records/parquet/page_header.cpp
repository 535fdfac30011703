// The numbers of the fields are those of parquet.thrift.

#include "records/parquet/page_header.h"

#include <algorithm>

#include "records/parquet/footer.h"

namespace tokenmill::parquet {
namespace {

constexpr const char* kBadHeader = "a page's header is damaged";
constexpr std::size_t kUsualHeaderBytes = 1024;
constexpr std::size_t kMaxHeaderBytes = std::size_t{16} << 20;

/// Returns the header's own size.
std::size_t parse_header(std::string_view bytes, PageHeader& header) {
  Thrift thrift(bytes, kBadHeader);
  const auto number = [&] {
    const std::uint64_t value = thrift.count();
    if (value > INT32_MAX) throw damaged(kBadHeader);
    return static_cast<std::uint32_t>(value);
  };
  const auto read_data_or_dictionary = [&](int field) {
    if (field == 1) header.values = number();
    if (field == 2) header.encoding = number();
    if (field == 3 && header.type == PageHeader::kData) header.level_encoding = number();
  };
  const auto read_data_v2 = [&](int field) {
    if (field == 1) header.values = number();
    if (field == 4) header.encoding = number();
    if (field == 5) header.definition_bytes = number();
    if (field == 6) header.repetition_bytes = number();
    if (field == 7) header.is_compressed = thrift.boolean();
  };
  unsigned required_fields = 0;
  header.level_encoding = kRle;
  thrift.each_field([&](int field) {
    if (field >= 1 && field <= 3) required_fields |= 1U << field;
    if (field == 1) header.type = number();
    if (field == 2) header.plain_bytes = number();
    if (field == 3) header.stored_bytes = number();
    if (field == 4) header.checksum = static_cast<std::uint32_t>(thrift.integer());
    if (field == 5 && header.type == PageHeader::kData) thrift.each_field(read_data_or_dictionary);
    if (field == 7 && header.type == PageHeader::kDictionary) thrift.each_field(read_data_or_dictionary);
    if (field == 8 && header.type == PageHeader::kDataV2) thrift.each_field(read_data_v2);
  });
  const std::uint32_t level_bytes = header.definition_bytes + header.repetition_bytes;
  if (required_fields != 0b1110 || level_bytes > std::min(header.stored_bytes, header.plain_bytes))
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
