#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <utility>

#include "store/checked_file.h"
#include "tokenmill/dataset.h"

namespace tokenmill {

struct ByteRange {
  std::uint64_t begin;
  std::uint64_t end;
};

/// A Megatron .idx file: MMIDIDX, or the legacy TNTIDX. Its numbers are unaligned.
class PairIndex {
 public:
  static constexpr std::size_t kHeaderBytes = 34;

  static std::string header(Dtype dtype, std::uint64_t sequences, std::uint64_t documents);

  /// Checks the header against the file's size. Throws DatasetError.
  explicit PairIndex(CheckedFile file);
  /// Reads nothing, but takes a manifest's word. The file must fit().
  PairIndex(CheckedFile file, Dtype dtype, std::uint64_t sequences);
  static bool fits(std::uint64_t file_size, std::uint64_t sequences);

  Dtype dtype() const noexcept { return dtype_; }
  std::uint64_t sequences() const noexcept { return sequences_; }
  std::uint64_t documents() const noexcept { return boundaries_ - 1; }

  /// Counted in numbers, not bytes.
  struct Range {
    std::uint64_t first;
    std::uint64_t size;
  };
  /// Where a sequence lies in data of `limit` numbers. Throws DatasetError if its entry fails its
  /// checksum, or if it does not end inside the data, where the next one starts.
  Range range(std::uint64_t sequence, std::uint64_t limit) const {
    check_around(sequence, limit);
    Range found{};
    file_.read_safely([&] { found = {unchecked_start(sequence), unchecked_size(sequence)}; });
    return found;
  }
  /// The same size, for one cache miss in place of two.
  std::uint64_t size(std::uint64_t sequence, std::uint64_t limit) const {
    if (file_.remote() != nullptr) [[unlikely]]
      return remote_size(sequence, limit);
    check_around(sequence, limit);
    std::uint64_t found = 0;
    file_.read_safely([&] { found = unchecked_size(sequence); });
    return found;
  }
  void prefetch_size(std::uint64_t sequence) const {
    if (file_.remote() != nullptr) [[unlikely]]
      return want_size(sequence);
    __builtin_prefetch(file_.mapping().data() + kHeaderBytes + 4 * sequence);
  }

  // For planning the reads of a remote index. The ranges may go past the file's end.
  const CheckedFile& file() const noexcept { return file_; }
  ByteRange bytes_of_length(std::uint64_t sequence) const noexcept;
  ByteRange bytes_of_starts(std::uint64_t first, std::uint64_t stop) const noexcept;
  /// Where the index says that a sequence starts, which only range() vouches for.
  std::uint64_t start(std::uint64_t sequence) const { return unchecked_start(sequence); }

  /// The sequence that holds the number at `position`, which must be below `limit`, and its place in that.
  std::pair<std::uint64_t, std::uint64_t> find(std::uint64_t position, std::uint64_t limit) const;
  /// Where the last sequence ends.
  std::uint64_t end() const;
  /// False if the header has not been read.
  bool is_header_checked() const noexcept { return is_header_checked_; }

  /// The first sequence of a document; `document` may equal documents().
  std::uint64_t boundary(std::uint64_t document) const {
    file_.check(boundaries_at_ + 8 * document, 8);
    return load<std::uint64_t>(boundaries_at_ + 8 * document);
  }

  /// Stops counting what has been read towards the process's memory.
  void release() const noexcept { MappedFile::release(file_.mapping()); }

 private:
  /// Sequences are checked this many at a time, when one of them is first read.
  static constexpr std::uint64_t kCheckedTogether = 256;

  void check_around(std::uint64_t sequence, std::uint64_t limit) const {
    if (file_.remote() != nullptr || !checked_.is_set(sequence / kCheckedTogether))
      check_group_of(sequence, limit);
  }
  void check_group_of(std::uint64_t sequence, std::uint64_t limit) const;
  std::uint64_t remote_size(std::uint64_t sequence, std::uint64_t limit) const;
  void want_size(std::uint64_t sequence) const;
  void check_checksums(std::uint64_t first, std::uint64_t count) const;
  bool is_inside(std::uint64_t sequence, std::uint64_t limit) const;
  bool meets_next(std::uint64_t sequence) const;
  [[noreturn]] void refuse_outside(std::uint64_t sequence) const;

  std::uint64_t unchecked_start(std::uint64_t sequence) const {
    if (legacy_offsets_at_ != 0) [[unlikely]]
      return load<std::uint64_t>(legacy_offsets_at_ + 8 * sequence);
    return load<std::uint64_t>(offsets_at() + 8 * sequence) >> width_shift_;
  }
  std::uint64_t unchecked_size(std::uint64_t sequence) const {
    if (legacy_offsets_at_ != 0) [[unlikely]]
      return unchecked_start(sequence + 1) - unchecked_start(sequence);
    return load<std::uint32_t>(kHeaderBytes + 4 * sequence);
  }
  std::uint64_t offsets_at() const noexcept { return kHeaderBytes + 4 * sequences_; }

  void set_type(std::uint64_t version, std::uint64_t code);
  void read_legacy_header();

  template <typename T>
  T load(std::uint64_t offset) const {
    return file_.load<T>(offset);
  }

  CheckedFile file_;
  SharedFlags checked_;
  Dtype dtype_;
  unsigned width_shift_;
  std::uint64_t sequences_;
  std::uint64_t boundaries_;
  std::uint64_t boundaries_at_;
  /// Where a TNTIDX index has its offsets; otherwise 0.
  std::uint64_t legacy_offsets_at_ = 0;
  bool is_header_checked_ = true;
};

}  // namespace tokenmill
