#include "export/cells.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <limits>
#include <type_traits>

#include "base/file.h"
#include "store/dtype.h"
#include "tokenmill/error.h"

namespace tokenmill::exporting {
namespace {

template <typename T>
std::span<const T> numbers_in(const Cell& cell) {
  return {static_cast<const T*>(cell.data), cell.size};
}

/// Returns the first number that is below `lowest` or too high for `Out`, if any. The loop has no branch, so
/// that the compiler makes vector code of it.
template <typename Out, typename In>
std::optional<In> convert(std::span<const In> numbers, std::int32_t lowest, Bytes& bytes) {
  if constexpr (std::is_same_v<In, std::uint16_t> && std::is_same_v<In, Out>) {
    bytes.append(bytes_of(numbers));
    return std::nullopt;
  }
  using Wide = std::common_type_t<In, std::int32_t>;
  const auto is_outside = [lowest](Wide number) {
    return static_cast<int>(number < static_cast<Wide>(lowest)) |
           static_cast<int>(number > static_cast<Wide>(std::numeric_limits<Out>::max()));
  };
  char* const out = bytes.prepare(numbers.size() * sizeof(Out));
  int outside = 0;
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    const auto number = static_cast<Out>(+numbers[i]);
    std::memcpy(out + i * sizeof(Out), &number, sizeof(Out));
    if constexpr (!std::is_unsigned_v<In>) outside |= is_outside(numbers[i]);
  }
  bytes.commit(out + numbers.size() * sizeof(Out));
  return outside == 0 ? std::nullopt : std::optional(*std::ranges::find_if(numbers, is_outside));
}

/// As convert(). A cell of floats gives 0.
std::optional<std::int64_t> convert_cell(const Cell& cell, Dtype dtype, std::int32_t lowest, Bytes& out) {
  return with_type(cell.dtype, [&]<typename T>(T) -> std::optional<std::int64_t> {
    if constexpr (std::is_integral_v<T>) {
      return dtype == Dtype::uint16 ? convert<std::uint16_t>(numbers_in<T>(cell), 0, out)
                                    : convert<std::int32_t>(numbers_in<T>(cell), lowest, out);
    }
    return 0;
  });
}

void append_from(const Split& split, std::uint64_t row, const Cell& cell, Dtype dtype, std::int32_t lowest,
                 Bytes& out) {
  const std::optional<std::int64_t> wrong = convert_cell(cell, dtype, lowest, out);
  if (!wrong) return;
  if (cell.dtype == Dtype::float32 || cell.dtype == Dtype::float64)
    throw Error(split.describe(row) + " has fractions for ids or labels");
  throw Error(fmt::format("{} has the id {}, which this format cannot hold", split.describe(row), *wrong),
              "Choose another format.");
}

}  // namespace

void append_integers(const Split& split, std::uint64_t row, const Cell& cell, Dtype dtype, Bytes& out) {
  append_from(split, row, cell, dtype, INT32_MIN, out);
}

void append_ids(const Split& split, std::span<const RowSpan> spans, Dtype dtype, Bytes& out) {
  if (const std::optional<Cell> run = split.read_at_once(spans)) {
    const std::size_t start = out.size();
    if (!convert_cell(*run, dtype, 0, out)) return;
    out.resize(start);  // Only reading row by row tells which one is wrong.
  }
  for (const RowSpan& span : spans) append_from(split, span.row, split.read(span), dtype, 0, out);
}

void append_mask(const Split& split, const RowSpan& span, std::optional<std::size_t> labels, Bytes& out) {
  char* const mask = out.prepare(span.size);
  out.commit(std::fill_n(mask, span.size, 1));
  if (!labels) return;
  thread_local Bytes both;
  both.clear();
  append_ids(split, {&span, 1}, Dtype::int32, both);
  append_integers(split, span.row, split.read(span, *labels), Dtype::int32, both);
  const auto* const ids = reinterpret_cast<const std::int32_t*>(both.data());
  int differs = 0;
  for (std::size_t i = 0, size = span.size; i < size; ++i) {
    const int is_trained = ids[size + i] != kIgnoreIndex ? 1 : 0;
    mask[i] = static_cast<char>(is_trained);
    differs |= is_trained & static_cast<int>(ids[size + i] != ids[i]);
  }
  if (differs == 0) return;
  throw Error(
      split.describe(span.row) + " has a label that is not its token, and this format holds only a mask",
      "Export it with ‹--to datasets›.");
}

Dtype narrowest_dtype(const Dataset& dataset) {
  const std::optional<std::uint64_t> limit = metadata_of(dataset).id_limit;
  const bool fits = limit ? holds_ids(Dtype::uint16, *limit) : size_of(dataset.columns()[0].dtype) <= 2;
  return fits ? Dtype::uint16 : Dtype::int32;
}

}  // namespace tokenmill::exporting
