#include "store/id_range.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <span>
#include <type_traits>

#include "base/text.h"
#include "simd/integers.h"
#include "store/dtype.h"
#include "store/label_column.h"
#include "store/media_column.h"
#include "tokenmill/error.h"

namespace tokenmill {
namespace {

/// The first number that is neither from 0 to `highest` nor `allowed`.
template <typename T>
std::optional<std::int64_t> find_outside(std::span<const T> numbers, std::uint64_t highest,
                                         std::int32_t allowed) {
  using Bits = std::make_unsigned_t<T>;
  const auto top = static_cast<Bits>(std::min<std::uint64_t>(highest, std::numeric_limits<T>::max()));
  if constexpr (std::is_same_v<T, std::uint16_t>) {
    if (simd::integers().max_uint16(numbers) <= top) return std::nullopt;
  } else if constexpr (std::is_same_v<T, std::int32_t>) {
    const std::span bits(reinterpret_cast<const Bits*>(numbers.data()), numbers.size());
    if (simd::integers().max_uint32(bits, static_cast<Bits>(allowed)) <= top) return std::nullopt;
  }
  const auto found = std::ranges::find_if(
      numbers, [=](T number) { return static_cast<Bits>(number) > top && +number != allowed; });
  return found == numbers.end() ? std::nullopt : std::optional<std::int64_t>(*found);
}

}  // namespace

std::uint64_t id_limit_of(const StoredDataset& dataset, Dtype dtype) {
  return dataset.id_limit.value_or(dtype == Dtype::uint16 ? UINT16_MAX : std::uint64_t{1} << 32);
}

std::int32_t spare_id_of(const Manifest& manifest) {
  return std::ranges::count(manifest.roles, ColumnRole::media) != 0 ? kMediumId : 0;
}

bool are_below(const Cell& cell, std::uint64_t limit, std::int32_t spare) {
  return with_type(cell.dtype, [&]<typename T>(T) {
    if constexpr (std::is_integral_v<T>)
      return !find_outside<T>({static_cast<const T*>(cell.data), cell.size}, limit - 1, spare);
    return false;
  });
}

std::optional<std::int64_t> find_wrong_id(const StoredDataset& dataset, std::size_t column,
                                          const Cell& cell) {
  const Manifest& manifest = dataset.manifest;
  const ColumnRole role = manifest.roles[column];
  const bool has_labels = is_labels(role) && !manifest.columns[column].index.empty();
  // Other columns of ids may have been paired in from a table, with another vocabulary.
  if (column != 0 && !(manifest.tokenizer && (has_labels || role == ColumnRole::rejected_ids)))
    return std::nullopt;

  const std::uint64_t limit = id_limit_of(dataset, cell.dtype);
  // A bare pair may be one of labels.
  const std::int32_t allowed = has_labels || !dataset.id_limit ? kIgnoreIndex : spare_id_of(manifest);
  return with_type(cell.dtype, [&]<typename T>(T) -> std::optional<std::int64_t> {
    if constexpr (std::is_integral_v<T>) {
      return find_outside<T>({static_cast<const T*>(cell.data), cell.size}, limit - 1, allowed);
    }
    return std::nullopt;
  });
}

void check_id_range(const StoredDataset& dataset, std::uint64_t row, std::size_t column, const Cell& cell) {
  const std::optional<std::int64_t> wrong = find_wrong_id(dataset, column, cell);
  if (!wrong) return;
  const std::string fault = fmt::format("{} is damaged: row {} has the id {}",
                                        dataset.locate(row).part.columns[column].file().name(), row, *wrong);
  if (dataset.id_limit)
    throw DatasetError(fault + ", but the tokenizer has " + count_of(*dataset.id_limit, "id"), kDamageRemedy);
  throw DatasetError(fault, *wrong != UINT16_MAX
                                ? "Copy the file again."
                                : "Copy the file again. If its tokenizer does have that id, say so: "
                                  "tokenmill.open(path, vocab_size=65536).");
}

}  // namespace tokenmill
