#include "calibration/array_files.h"

#include <fmt/format.h>

#include <algorithm>
#include <string>
#include <vector>

#include "base/file.h"

namespace tokenmill::calibration {
namespace {

using namespace std::string_view_literals;

/// The magic, the text's size, and the text, padded so that the numbers after it are aligned.
template <typename Size>
std::string header(std::string_view magic, std::string text) {
  constexpr std::size_t kAlignment = 64;
  text.append(kAlignment - 1 - (magic.size() + sizeof(Size) + text.size()) % kAlignment, ' ') += '\n';
  const auto size = static_cast<Size>(text.size());
  return std::string(magic).append(bytes_of(std::span(&size, 1))).append(text);
}

std::string header_of(ArrayFormat format, std::uint64_t rows, std::uint64_t columns) {
  if (format == ArrayFormat::npy) {
    return header<std::uint16_t>(
        "\x93NUMPY\1\0"sv,
        fmt::format("{{'descr': '<i8', 'fortran_order': False, 'shape': ({}, {}), }}", rows, columns));
  }
  return header<std::uint64_t>(
      "", fmt::format(R"({{"input_ids":{{"dtype":"I64","shape":[{},{}],"data_offsets":[0,{}]}}}})", rows,
                      columns, rows * columns * sizeof(std::int64_t)));
}

}  // namespace

void write_array(std::span<const TokenId> ids, std::uint64_t rows, ArrayFormat format,
                 std::filesystem::path stem) {
  constexpr std::size_t kBlock = 1 << 16;
  const File file = File::create(stem.concat(format == ArrayFormat::npy ? ".npy" : ".safetensors"));
  file.write(header_of(format, rows, ids.size() / rows));
  std::vector<std::int64_t> wide;
  for (; !ids.empty(); ids = ids.subspan(wide.size())) {
    const auto block = ids.first(std::min(kBlock, ids.size()));
    wide.assign(block.begin(), block.end());
    file.write(bytes_of(std::span<const std::int64_t>(wide)));
  }
  file.sync();
}

}  // namespace tokenmill::calibration
