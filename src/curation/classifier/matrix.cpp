#include "curation/classifier/matrix.h"

#include <cstdint>
#include <cstring>

namespace tokenmill::fasttext {
namespace {

constexpr std::size_t kCentroids = 256;
constexpr std::size_t kMaxDecodedBytes = std::size_t{32} << 20;

std::string_view read_floats(ModelReader& reader, std::size_t rows, std::size_t columns) {
  const std::string_view bytes = reader.take(rows, columns * sizeof(float));
  // Only an exponent of all ones carries into the top bit.
  std::uint32_t carries = 0;
  for (std::size_t at = 0; at < bytes.size(); at += sizeof(float)) {
    std::uint32_t bits = 0;
    std::memcpy(&bits, &bytes[at], sizeof bits);
    carries |= (bits & 0x7F800000) + 0x00800000;
  }
  ModelReader::check(carries >> 31 == 0, "a weight is not a finite number");
  return bytes;
}

}  // namespace

Matrix::Matrix(ModelReader& reader, bool is_quantized, std::size_t columns) : columns_(columns) {
  const bool has_norms = is_quantized && reader.flag();
  rows_ = reader.count<std::int64_t>();
  ModelReader::check(reader.count<std::int64_t>() == columns, "a matrix is not as wide as the header says");
  if (!is_quantized) {
    dense_ = read_floats(reader, rows_, columns);
    return;
  }
  codes_ = reader.take(reader.count<std::int32_t>());
  quantizer_ = read_quantizer(reader, columns);
  ModelReader::check(codes_.size() % quantizer_.parts == 0 && codes_.size() / quantizer_.parts == rows_,
                     "a matrix has the wrong number of codes");
  if (has_norms) {
    norm_codes_ = reader.take(rows_);
    norms_ = read_quantizer(reader, 1);
  }
  if (rows_ * columns * sizeof(float) > kMaxDecodedBytes) return;
  decoded_.resize(rows_ * columns);
  for (std::size_t i = 0; i < rows_; ++i) decode(i, &decoded_[i * columns]);
}

Matrix::Quantizer Matrix::read_quantizer(ModelReader& reader, std::size_t columns) {
  const std::size_t dimension = reader.count<std::int32_t>();
  Quantizer quantizer{
      reader.count<std::int32_t>(), reader.count<std::int32_t>(), reader.count<std::int32_t>(), {}};
  ModelReader::check(dimension == columns && quantizer.parts > 0 && quantizer.last_width > 0 &&
                         quantizer.last_width <= quantizer.width &&
                         (quantizer.parts - 1) * quantizer.width + quantizer.last_width == columns,
                     "a quantizer does not fit its matrix");
  const std::string_view bytes = read_floats(reader, kCentroids, columns);
  quantizer.centroids.resize(kCentroids * columns);
  std::memcpy(quantizer.centroids.data(), bytes.data(), bytes.size());
  return quantizer;
}

void Matrix::decode(std::size_t index, float* out) const {
  const auto& [parts, width, last_width, centroids] = quantizer_;
  const float norm =
      norm_codes_.empty() ? 1 : norms_.centroids[static_cast<std::uint8_t>(norm_codes_[index])];
  for (std::size_t part = 0; part < parts; ++part) {
    const std::size_t size = part + 1 == parts ? last_width : width;
    const auto code = static_cast<std::uint8_t>(codes_[index * parts + part]);
    const float* const centroid = &centroids[part * kCentroids * width + code * size];
    for (std::size_t i = 0; i < size; ++i) *out++ = norm * centroid[i];
  }
}

}  // namespace tokenmill::fasttext
