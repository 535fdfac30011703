#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "curation/classifier/model_reader.h"

namespace tokenmill::fasttext {

/// A matrix of a model file, dense or product-quantized. It borrows the file's bytes.
class Matrix {
 public:
  Matrix() = default;
  /// Throws ModelError unless it has this many columns, and only finite numbers.
  Matrix(ModelReader& reader, bool is_quantized, std::size_t columns);

  std::size_t rows() const noexcept { return rows_; }

  /// A row's floats, which may not be aligned. A row that must be decoded is written to `spare`.
  const char* row(std::size_t index, float* spare) const {
    const std::size_t offset = index * columns_ * sizeof(float);
    if (!decoded_.empty()) return reinterpret_cast<const char*>(decoded_.data()) + offset;
    if (codes_.empty()) return dense_.data() + offset;
    decode(index, spare);
    return reinterpret_cast<const char*>(spare);
  }

 private:
  /// A row is cut into parts, and each is one of 256 centroids.
  struct Quantizer {
    std::size_t parts = 0;
    std::size_t width = 0;
    std::size_t last_width = 0;
    std::vector<float> centroids;
  };

  static Quantizer read_quantizer(ModelReader& reader, std::size_t columns);
  void decode(std::size_t index, float* out) const;

  std::size_t rows_ = 0;
  std::size_t columns_ = 0;
  std::string_view dense_;
  std::string_view codes_;
  Quantizer quantizer_;
  std::string_view norm_codes_;
  Quantizer norms_;
  /// All rows of a small quantized matrix.
  std::vector<float> decoded_;
};

}  // namespace tokenmill::fasttext
