// The numbers of the fields are those of parquet.thrift.

#include "records/parquet/footer.h"

#include <algorithm>
#include <array>

#include "base/utf8.h"
#include "records/parquet/stored_schema.h"

namespace tokenmill::parquet {
namespace {

constexpr const char* kOddFooter = "its footer is damaged, or asks for more than plain columns";
/// Arrow's limit.
constexpr std::size_t kMaxColumns = 1'000'000;

void expect(bool condition) {
  if (!condition) throw damaged(kOddFooter);
}

/// What a column's logical type, or the older converted type, makes of its values.
struct Meaning {
  enum class Kind { none, text, integer, other };
  Kind kind = Kind::none;
  std::int64_t bits = 0;
  bool is_signed = true;
};

Meaning converted_meaning(std::int64_t type) {
  constexpr std::int64_t kUtf8 = 0, kEnum = 4, kUint8 = 11, kInt8 = 15, kInt64 = 18;
  if (type == kUtf8 || type == kEnum) return {Meaning::Kind::text};
  if (type < kUint8 || type > kInt64) return {Meaning::Kind::other};
  return {Meaning::Kind::integer, 8 << (type - kUint8) % 4, type >= kInt8};
}

Meaning logical_meaning(Thrift& thrift) {
  constexpr int kString = 1, kEnum = 4, kInteger = 10;
  Meaning meaning{Meaning::Kind::other};
  thrift.each_field([&](int type) {
    if (type == kString || type == kEnum) meaning.kind = Meaning::Kind::text;
    if (type != kInteger) return;
    meaning.kind = Meaning::Kind::integer;
    thrift.each_field([&](int field) {
      if (field == 1) meaning.bits = thrift.integer();
      if (field == 2) meaning.is_signed = thrift.boolean();
    });
  });
  return meaning;
}

struct SchemaElement {
  explicit SchemaElement(Thrift& thrift) {
    std::optional<Meaning> logical;
    thrift.each_field([&](int field) {
      if (field == 1) physical = thrift.count();
      if (field == 3) repetition = thrift.count();
      if (field == 4) name = thrift.text();
      if (field == 5) children = thrift.count();
      if (field == 6) meaning = converted_meaning(thrift.integer());
      if (field == 10) logical = logical_meaning(thrift);
    });
    meaning = logical.value_or(meaning);
    expect(children <= kMaxColumns && physical.value_or(0) <= UINT8_MAX);
  }

  std::optional<FlatType> flat_type() const {
    using enum Physical;
    constexpr std::uint64_t kOptional = 1;
    if (!physical || children != 0 || repetition > kOptional) return std::nullopt;
    const auto stored = static_cast<Physical>(*physical);
    const auto [kind, bits, is_signed] = meaning;
    const bool is_known = kind == Meaning::Kind::none
                              ? stored == int32 || stored == int64 || (stored >= float32 && stored <= bytes)
                          : kind == Meaning::Kind::text ? stored == bytes
                          : stored == int32             ? bits == 8 || bits == 16 || bits == 32
                                                        : stored == int64 && bits == 64;
    if (!is_known) return std::nullopt;
    const std::int64_t whole = stored == int32 ? 32 : 64;
    return FlatType{stored, repetition == kOptional,
                    static_cast<unsigned>(kind == Meaning::Kind::integer ? bits : whole), is_signed};
  }

  std::string_view name;
  std::optional<std::uint64_t> physical;
  std::uint64_t repetition = 0;
  std::uint64_t children = 0;
  Meaning meaning;
};

/// The value of a key in the file's metadata.
std::optional<std::string_view> find_value(Thrift& thrift, std::string_view wanted) {
  std::optional<std::string_view> found;
  thrift.each_item([&] {
    std::string_view key;
    std::string_view value;
    thrift.each_field([&](int field) {
      if (field == 1) key = thrift.text();
      if (field == 2) value = thrift.text();
    });
    if (key == wanted && !found) found = value;
  });
  return found;
}

/// Sets `values` to the count of its values.
ColumnChunk read_chunk(Thrift& thrift, std::uint64_t& values) {
  static constexpr std::array<std::uint64_t, 5> kEncodings{kPlain, kPlainDictionary, kRle, kBitPacked,
                                                           kRleDictionary};
  std::uint64_t codec = UINT64_MAX;
  std::uint64_t size = 0;
  std::uint64_t begin = 0;
  std::uint64_t dictionary = 0;
  thrift.each_field([&](int part) {
    // In another file, or encrypted.
    expect(part != 1 && part != 8 && part != 9);
    if (part != 3) return;
    thrift.each_field([&](int field) {
      if (field == 2) thrift.each_item([&] { expect(std::ranges::count(kEncodings, thrift.count()) != 0); });
      if (field == 4) codec = thrift.count();
      if (field == 5) values = thrift.count();
      if (field == 7) size = thrift.count();
      if (field == 9) begin = thrift.count();
      if (field == 11) dictionary = thrift.count();
    });
  });
  const auto packing = static_cast<Packing>(std::min<std::uint64_t>(codec, UINT8_MAX));
  expect(packing == Packing::none || packing == Packing::snappy || packing == Packing::zstd);
  if (dictionary != 0) begin = std::min(begin, dictionary);
  return {begin, begin + size, packing};
}

}  // namespace

Footer::Footer(const File& file, std::uint64_t max_bytes) : file_bytes_(file.size()) {
  std::array<char, 8> tail{};
  expect(file_bytes_ > tail.size() && file.read_at(tail, file_bytes_ - tail.size()) == tail.size());
  const std::uint64_t size = load<std::uint32_t>(tail.data());
  expect(std::string_view(&tail[4], 4) == "PAR1" && size <= std::min(max_bytes, file_bytes_ - tail.size()));
  bytes_.resize(size);
  expect(file.read_at(bytes_, file_bytes_ - tail.size() - size) == size);

  std::optional<std::string_view> stored_schema;
  Thrift thrift(bytes_, kOddFooter);
  thrift.each_field([&](int field) {
    if (field == 2) read_schema(thrift);
    if (field == 3) rows_ = thrift.count();
    if (field == 5) stored_schema = find_value(thrift, "ARROW:schema");
    if (field == 6) writer_ = thrift.text();
    expect(field != 8);  // Encrypted.
  });
  if (!stored_schema) return;
  const std::vector<bool> are_plain = plain_columns_of(*stored_schema);
  expect(are_plain.size() == columns_.size());
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    if (!are_plain[i]) columns_[i].type.reset();
  }
}

/// The schema is a tree, listed depth first.
void Footer::read_schema(Thrift& thrift) {
  expect(columns_.empty());
  std::optional<std::uint64_t> top_columns;
  std::uint64_t members_to_come = 0;
  std::size_t leaves = 0;
  thrift.each_item([&] {
    const SchemaElement element(thrift);
    if (!top_columns) return void(top_columns = element.children);
    if (members_to_come == 0) {
      expect(columns_.size() < *top_columns && utf8::is_valid(element.name) &&
             element.name.find('\0') == std::string::npos);
      names_.emplace_back(element.name);
      columns_.push_back({element.flat_type(), leaves});
    } else {
      --members_to_come;
    }
    members_to_come += element.children;
    leaves += element.physical && element.children == 0 ? 1 : 0;
  });
  expect(members_to_come == 0 && top_columns == columns_.size());
}

std::vector<RowGroup> Footer::row_groups(std::span<const std::size_t> columns) const {
  // Early versions left the header of the dictionary out of a chunk's size. Arrow allows as much for that.
  const std::uint64_t slack = writer_.starts_with("parquet-mr") ? 100 : 0;
  std::vector<RowGroup> groups;
  std::uint64_t end_row = 0;
  std::uint64_t chunk_bytes = 0;
  Thrift thrift(bytes_, kOddFooter);
  const auto read_group = [&] {
    std::vector<ColumnChunk> chunks;
    std::vector<std::uint64_t> counts;
    std::uint64_t rows = 0;
    std::size_t leaf = 0;
    const auto read_if_wanted = [&] {
      if (chunks.size() < columns.size() && columns_[columns[chunks.size()]].leaf == leaf)
        chunks.push_back(read_chunk(thrift, counts.emplace_back()));
      ++leaf;
    };
    thrift.each_field([&](int field) {
      if (field == 1) thrift.each_item(read_if_wanted);
      if (field == 3) rows = thrift.count();
    });
    expect(std::ranges::all_of(counts, [&](std::uint64_t count) { return count == rows; }));
    if (rows == 0) return;
    expect(chunks.size() == columns.size() && rows <= rows_ - end_row);
    for (ColumnChunk& chunk : chunks) {
      // Chunks that overlap could make a small file take any time.
      expect(chunk.end <= file_bytes_ && (chunk_bytes += chunk.end - chunk.begin) <= file_bytes_);
      chunk.end = std::min(chunk.end + slack, file_bytes_);
    }
    groups.push_back({end_row += rows, std::move(chunks)});
  };
  thrift.each_field([&](int field) {
    if (field == 4) thrift.each_item(read_group);
  });
  expect(end_row == rows_);
  return groups;
}

}  // namespace tokenmill::parquet
