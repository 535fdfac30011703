#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <shared_mutex>
#include <span>
#include <vector>

#include "records/compression.h"
#include "records/file_stream.h"

namespace tokenmill {

/// Decompresses a local file's zstd frames or bgzip blocks on many threads, a batch of them at a time.
/// Whatever is out of the ordinary ends the batches: a huge frame, padding, damage. The file's one-by-one
/// decompressor then goes on from there, so every message is its own.
class MemberBatches {
 public:
  /// `packed` reads `file`, and is moved past each batch that has been read.
  MemberBatches(InputStream& packed, FileStream& file, Compression compression, const ReadOptions& options);
  MemberBatches(const MemberBatches&) = delete;
  MemberBatches& operator=(const MemberBatches&) = delete;
  ~MemberBatches();

  /// Called where `packed` stands between two members, after `text_offset` bytes of text.
  void start(std::uint64_t text_offset);
  /// Returns 0 where the batches end. Decompresses one itself, if no errand has.
  std::size_t read(std::span<char> into);
  /// False, with nothing skipped, unless all these bytes are ready.
  bool skip(std::uint64_t count);

  bool has_more() const noexcept { return is_on_ && !is_planned_out_; }
  /// One more batch to decompress, or nothing if there is none or no room for it.
  std::function<void()> take_errand();
  /// The offset in the text up to which bytes are ready.
  std::uint64_t ready_end();
  /// The one call that other threads may make. Returns too few bytes if they are not ready, or are gone.
  std::size_t read_at(std::span<char> into, std::uint64_t text_offset) const;

 private:
  struct Batch;

  bool plan();
  void move_to(std::uint64_t text_offset);

  InputStream& packed_;
  FileStream& file_;
  Compression compression_;
  const ReadOptions& options_;
  bool is_on_ = false;
  bool is_planned_out_ = false;
  bool has_failed_ = false;
  /// Where the next batch would start in the file, and the most text that the planned ones can hold.
  std::uint64_t planned_end_ = 0;
  std::uint64_t planned_bytes_ = 0;
  std::uint64_t text_offset_ = 0;
  std::uint64_t ready_end_ = 0;

  std::deque<std::shared_ptr<Batch>> planned_;
  mutable std::shared_mutex ready_mutex_;
  std::deque<std::shared_ptr<Batch>> ready_;
  /// Fresh memory costs a tenth of the decompression.
  std::vector<std::shared_ptr<Batch>> spares_;
};

}  // namespace tokenmill
