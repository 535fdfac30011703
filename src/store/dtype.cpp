#include "store/dtype.h"

#include <array>
#include <limits>
#include <string>

#include "base/printable.h"
#include "base/text.h"
#include "tokenmill/error.h"

namespace tokenmill {
namespace {

constexpr std::array<std::string_view, 8> kNames{"uint8", "int8",    "int16",   "int32",
                                                 "int64", "float64", "float32", "uint16"};

}  // namespace

std::string_view name_of(Dtype dtype) { return kNames.at(static_cast<std::size_t>(dtype) - 1); }

std::size_t size_of(Dtype dtype) {
  return with_type(dtype, [](auto zero) { return sizeof(zero); });
}

std::optional<Dtype> dtype_named(std::string_view name) {
  for (std::size_t i = 0; i < kNames.size(); ++i) {
    if (kNames[i] == name) return static_cast<Dtype>(i + 1);
  }
  return std::nullopt;
}

Dtype parse_dtype(std::string_view name) {
  if (const std::optional<Dtype> dtype = dtype_named(name)) return *dtype;
  throw std::invalid_argument(quote(name) + " is not one of " +
                              quote_list(std::vector<std::string>(kNames.begin(), kNames.end())));
}

Dtype dtype_for_ids(std::size_t id_limit) { return id_limit < 65'500 ? Dtype::uint16 : Dtype::int32; }

bool holds_ids(Dtype dtype, std::size_t id_limit) {
  return with_type(dtype, [id_limit]<typename T>(T) {
    if constexpr (std::is_integral_v<T>) {
      return id_limit <= static_cast<std::uint64_t>(std::numeric_limits<T>::max()) + 1;
    }
    return false;
  });
}

bool append_as_ids(const Cell& cell, std::uint64_t id_limit, Buffer<TokenId>& ids) {
  return with_type(cell.dtype, [&]<typename T>(T) -> bool {
    if constexpr (std::is_integral_v<T>) {
      const std::span numbers(static_cast<const T*>(cell.data), cell.size);
      TokenId* out = ids.prepare(cell.size);
      T lowest = 0;
      T highest = 0;
      for (const T number : numbers) {
        *out++ = static_cast<TokenId>(number);  // NOLINT(bugprone-signed-char-misuse): checked below.
        lowest = std::min(lowest, number);
        highest = std::max(highest, number);
      }
      ids.commit(out);
      return lowest == 0 && std::cmp_less(+highest, id_limit);
    }
    throw DatasetError("the data holds " + std::string(name_of(cell.dtype)) + " numbers, which are not ids");
  });
}

}  // namespace tokenmill
