#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <string>

#include "base/mapped_file.h"
#include "tokenmill/dataset.h"

namespace tokenmill {

/// A Megatron .idx file, mapped: MMIDIDX, or the legacy TNTIDX. Its numbers are unaligned.
class PairIndex {
 public:
  static constexpr std::size_t kHeaderBytes = 34;

  static std::string header(Dtype dtype, std::uint64_t sequences, std::uint64_t documents);

  /// Checks the header against the file's size. Throws DatasetError.
  explicit PairIndex(const File& file);

  Dtype dtype() const noexcept { return dtype_; }
  std::uint64_t sequences() const noexcept { return sequences_; }
  std::uint64_t documents() const noexcept { return boundaries_ - 1; }

  /// Counted in numbers, not bytes.
  struct Range {
    std::uint64_t first;
    std::uint64_t size;
  };
  /// Where a sequence lies in data of `limit` numbers. Throws DatasetError if not wholly inside.
  Range range(std::uint64_t sequence, std::uint64_t limit) const;

  /// The first sequence of a document; `document` may equal documents().
  std::uint64_t boundary(std::uint64_t document) const {
    return load<std::uint64_t>(boundaries_at_ + 8 * document);
  }

  /// Stops counting what has been read towards the process's memory.
  void release() const noexcept { MappedFile::release(file_.bytes()); }

 private:
  void set_type(std::uint64_t version, std::uint64_t code);
  void read_legacy_header();

  template <typename T>
  T load(std::uint64_t offset) const {
    T value;
    std::memcpy(&value, file_.bytes().data() + offset, sizeof(T));
    return value;
  }

  MappedFile file_;
  std::string name_;
  Dtype dtype_;
  unsigned width_shift_;
  std::uint64_t sequences_;
  std::uint64_t boundaries_;
  std::uint64_t boundaries_at_;
  /// Where a TNTIDX index has its offsets; otherwise 0.
  std::uint64_t legacy_offsets_at_ = 0;
};

}  // namespace tokenmill
