#include "records/parquet/page.h"

#include <isa-l/crc.h>
#include <zstd.h>
#include <zstd_errors.h>

#include <algorithm>

#include "base/json_number.h"
#include "base/little_endian.h"
#include "records/parquet/snappy.h"

namespace tokenmill::parquet {
namespace {

constexpr const char* kBadValues = "a page's values are damaged";

void decompress_zstd(std::string_view stored, std::span<char> into) {
  const std::size_t size = ZSTD_decompress(into.data(), into.size(), stored.data(), stored.size());
  if (ZSTD_getErrorCode(size) == ZSTD_error_memory_allocation) throw std::bad_alloc();
  if (size != into.size()) throw damaged("a page's zstd data is damaged");
}

/// Decodes numbers of `bits` bits from runs, each of which repeats one number or packs groups of eight. They
/// must be below `limit`.
void decode_runs(Cursor runs, unsigned bits, std::uint32_t limit, std::span<std::uint32_t> into) {
  runs.require(bits <= 32);
  for (std::span<std::uint32_t> rest = into; !rest.empty();) {
    const std::uint64_t head = runs.varint();
    runs.require(head > 1 && head <= UINT32_MAX);
    const bool is_packed = (head & 1) != 0;
    const std::size_t count = std::min<std::uint64_t>(rest.size(), (head >> 1) * (is_packed ? 8 : 1));
    // Some writers leave out the padding of the last group.
    const std::string_view bytes = runs.take(((is_packed ? count : 1) * bits + 7) / 8);
    if (is_packed) {
      const std::uint64_t mask = (std::uint64_t{1} << bits) - 1;
      for (std::size_t i = 0; i < count; ++i)
        rest[i] =
            static_cast<std::uint32_t>(little_endian(bytes.substr(i * bits / 8)) >> i * bits % 8 & mask);
    } else {
      std::ranges::fill(rest.first(count), static_cast<std::uint32_t>(little_endian(bytes)));
    }
    rest = rest.subspan(count);
  }
  runs.require(std::ranges::all_of(into, [&](std::uint32_t number) { return number < limit; }));
}

std::size_t width_of(Physical type) {
  return type == Physical::bytes ? 0 : type == Physical::int32 || type == Physical::float32 ? 4 : 8;
}

}  // namespace

Page::Page(const PageHeader& header, const FlatType& type, Packing packing, std::uint64_t first_row,
           std::shared_ptr<const Page> dictionary, std::shared_ptr<SpareBuffers> spares)
    : header_(header),
      type_(type),
      width_(width_of(type.physical)),
      packing_(header.is_compressed ? packing : Packing::none),
      first_row_(first_row),
      dictionary_(std::move(dictionary)),
      spares_(std::move(spares)) {}

std::uint64_t Page::memory() const noexcept {
  constexpr std::uint64_t kSmallParts = 1024;
  return kSmallParts + header_.stored_bytes + (packing_ != Packing::none ? header_.plain_bytes : 0) +
         2 * sizeof(std::uint32_t) * header_.values;
}

void Page::read_bytes(const File& file) {
  Buffer<char> stored = spares_->take(header_.stored_bytes);
  if (file.read_at({stored.data(), stored.size()}, header_.body) != stored.size())
    throw damaged("a page is cut off");
  if (header_.checksum && crc32_gzip_refl(0, reinterpret_cast<const unsigned char*>(stored.data()),
                                          stored.size()) != *header_.checksum)
    throw damaged("a page does not match its checksum");
  const std::size_t level_bytes = header_.repetition_bytes + header_.definition_bytes;
  // A page of nulls may have nothing to decompress.
  if (packing_ == Packing::none || (stored.size() == level_bytes && header_.plain_bytes == level_bytes)) {
    bytes_ = std::move(stored);
    return;
  }
  bytes_ = spares_->take(header_.plain_bytes);
  std::copy_n(stored.data(), level_bytes, bytes_.data());
  const auto decompress = packing_ == Packing::snappy ? decompress_snappy : decompress_zstd;
  decompress(stored.view().substr(level_bytes), {bytes_.data() + level_bytes, bytes_.end()});
  spares_->give_back(std::move(stored));
}

void Page::find_values(std::size_t count) {
  Cursor values(values_, kBadValues);
  values.require(count * std::max<std::size_t>(width_, 4) <= values_.size());
  if (width_ != 0) return;
  starts_.resize(count + 1);
  starts_[0] = 0;
  for (std::size_t i = 1; i <= count; ++i) {
    values.take(values.number<std::uint32_t>());
    starts_[i] = static_cast<std::uint32_t>(values_.size() - values.rest().size());
  }
}

void Page::decode(const File& file) {
  read_bytes(file);
  values_ = bytes_.view();
  if (is_dictionary()) return find_values(header_.values);

  Cursor bytes(bytes_.view(), kBadValues);
  bytes.take(header_.repetition_bytes);
  const bool has_level_size = header_.type == PageHeader::kData && type_.is_optional;
  const Cursor levels(bytes.take(has_level_size ? bytes.number<std::uint32_t>() : header_.definition_bytes),
                      kBadValues);
  values_ = bytes.rest();

  // At first, 1 stands for any value and 0 for null.
  positions_.resize(header_.values);
  const std::span<std::uint32_t> rows(positions_.data(), positions_.size());
  type_.is_optional ? decode_runs(levels, 1, 2, rows) : void(std::ranges::fill(rows, 1));
  const auto count = static_cast<std::size_t>(std::ranges::count(rows, 1U));

  Buffer<std::uint32_t> entries;
  if (!dictionary_) {
    find_values(count);
  } else if (count != 0) {
    entries.resize(count);
    const unsigned bits = bytes.number<std::uint8_t>();
    decode_runs(bytes, bits, dictionary_->header_.values, {entries.data(), count});
  }
  for (std::uint32_t next = 0; std::uint32_t& row : rows)
    row = row == 0 ? kNull : dictionary_ ? entries[next++] : next++;
}

Value Page::value_at(std::uint64_t row, std::string& storage) const {
  const std::optional<std::string_view> bytes = bytes_at(row);
  if (!bytes) return {ValueKind::null, "null"};
  if (type_.physical == Physical::bytes) return {ValueKind::text, *bytes};
  storage.clear();
  if (type_.physical == Physical::float32) {
    // As in Python, which has only one type of float.
    append_json_number(storage, double{load<float>(bytes->data())});
  } else if (type_.physical == Physical::float64) {
    append_json_number(storage, load<double>(bytes->data()));
  } else {
    const unsigned spare_bits = 64 - type_.bits;
    const std::uint64_t high = little_endian(*bytes) << spare_bits;
    type_.is_signed ? append_json_number(storage, static_cast<std::int64_t>(high) >> spare_bits)
                    : append_json_number(storage, high >> spare_bits);
  }
  return {ValueKind::number, storage};
}

}  // namespace tokenmill::parquet
