#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/buffer.h"
#include "records/parquet/footer.h"
#include "records/parquet/page_header.h"
#include "records/parquet/spare_buffers.h"

namespace tokenmill::parquet {

/// Some rows of a flat column, or the dictionary of its values. Once decoded, any threads may share it.
class Page {
 public:
  /// `dictionary` is null unless the page holds positions in one.
  Page(const PageHeader& header, const FlatType& type, Packing packing, std::uint64_t first_row,
       std::shared_ptr<const Page> dictionary, std::shared_ptr<SpareBuffers> spares);
  Page(const Page&) = delete;
  Page& operator=(const Page&) = delete;
  ~Page() { spares_->give_back(std::move(bytes_)); }

  /// Counted from the file's start. A dictionary has no rows.
  std::uint64_t first_row() const noexcept { return first_row_; }
  std::uint64_t end_row() const noexcept { return first_row_ + (is_dictionary() ? 0 : header_.values); }
  /// What decode() will allocate.
  std::uint64_t memory() const noexcept;

  /// Reads, decompresses and checks it. The dictionary need not be decoded yet. Throws BadRecord.
  void decode(const File& file);

  /// A text, the bytes of a number, or nothing for null.
  std::optional<std::string_view> bytes_at(std::uint64_t row) const {
    const std::uint32_t position = positions_[row - first_row_];
    if (position == kNull) return std::nullopt;
    return (dictionary_ ? *dictionary_ : *this).stored_value(position);
  }
  /// A number is spelled in `storage`.
  Value value_at(std::uint64_t row, std::string& storage) const;

 private:
  static constexpr std::uint32_t kNull = UINT32_MAX;

  bool is_dictionary() const noexcept { return header_.type == PageHeader::kDictionary; }
  std::string_view stored_value(std::size_t position) const {
    if (width_ != 0) return {values_.data() + position * width_, width_};
    return {values_.data() + starts_[position] + 4, starts_[position + 1] - starts_[position] - 4};
  }
  void read_bytes(const File& file);
  void find_values(std::size_t count);

  PageHeader header_;
  FlatType type_;
  /// Of a number; 0 for texts.
  std::size_t width_;
  Packing packing_;
  std::uint64_t first_row_;
  std::shared_ptr<const Page> dictionary_;
  std::shared_ptr<SpareBuffers> spares_;

  Buffer<char> bytes_;
  /// The part of the bytes that follows the levels.
  std::string_view values_;
  /// Where each text starts, with its length, and where the last one ends.
  Buffer<std::uint32_t> starts_;
  /// For each row, the place of its value among this page's, or in the dictionary.
  Buffer<std::uint32_t> positions_;
};

}  // namespace tokenmill::parquet
