#include "records/framed_reader.h"

#include <algorithm>
#include <cstring>

#include "records/line_block.h"
#include "records/member_batches.h"

namespace tokenmill {
namespace {

/// For a shard's slice of a file, it gives the records that start inside the slice. Only a line's start can
/// be found from the middle of a file; other formats are framed from their beginning, which is still much
/// faster than encoding them.
class FramedReader final : public RecordReader {
 public:
  FramedReader(InputStream stream, FileStream& file, TextFormat format, const ReadOptions& options,
               ReadControl& control, const Position* resume)
      : stream_(std::move(stream)),
        file_(file),
        batches_(stream_.batches()),
        format_(std::move(format)),
        options_(options),
        control_(control),
        frames_lines_(format_.framer && format_.framer->frames_lines()),
        line_(resume != nullptr ? resume->line : format_.first_line) {
    if (const std::optional<Slice>& slice = file.input().slice) {
      begin_ = slice->begin;
      if (slice->end != file.input().bytes) end_ = slice->end;
      jumps_ = frames_lines_ && stream_.reads_directly(file) && format_.first_line == 1;
    }
    // Starting a byte early makes the first frame the rest of the previous slice's last line, which is
    // skipped.
    const std::uint64_t start = resume != nullptr ? resume->offset : jumps_ && begin_ != 0 ? begin_ - 1 : 0;
    if (start > stream_.offset()) stream_.skip(start - stream_.offset());
    if (!format_.fault) frame_offset_ = stream_.offset();
  }

  std::uint64_t count_lines_before() override {
    if (!jumps_) return 0;
    const ReadAt read_at = open_stored(file_.input(), file_.input().name);
    std::string block(options_.chunk_bytes, '\0');
    std::uint64_t lines = 0;
    for (std::uint64_t offset = 0; offset + 1 < begin_; offset += block.size()) {
      block.resize(std::min<std::uint64_t>(block.size(), begin_ - 1 - offset));
      lines += simd::count_newlines({block.data(), read_at(block, offset)});
      control_.check_stop();
    }
    return lines;
  }

  Range bytes_ahead() const override {
    if (!is_between_blocks()) return {};
    return {stream_.offset(),
            std::min(end_, batches_ != nullptr ? batches_->ready_end() : file_.input().bytes)};
  }

  void read_ahead(std::uint64_t offset, Chunk& chunk) const override {
    if (batches_ != nullptr) {
      const auto read_at = std::bind_front(&MemberBatches::read_at, batches_);
      return load_line_block(read_at, offset, options_.chunk_bytes, chunk);
    }
    load_line_block(file_.read_at(), offset, options_.chunk_bytes, chunk);
    if (chunk.block) chunk.block_hash.prepare(bytes_of_block(chunk), offset - file_.hash_begin());
  }

  void read(Chunk& chunk) override {
    chunk.parser = format_.parser;
    chunk.has_work_for_all = batches_ != nullptr && batches_->has_more();
    if (chunk.block && is_between_blocks() && take_block(chunk)) {
      chunk.next = file_.position(frame_offset_, line_);
      chunk.progress = file_.offset();
      return;
    }
    chunk.spans.clear();
    const bool would_wait =
        batches_ != nullptr && batches_->ready_end() <= stream_.offset() + options_.chunk_bytes;
    chunk.errand = would_wait ? batches_->take_errand() : nullptr;
    if (chunk.errand) {
      chunk.parser = nullptr;
      note_position(chunk);
      chunk.progress = file_.offset();
      return;
    }
    chunk.bytes.resize(kChunkPadding);
    chunk.bytes.append(carried_.span());
    start_ = kChunkPadding;
    bool last = false;
    try {
      last = frame_offset_ >= end_ || fill(chunk) || frame_offset_ >= end_;
    } catch (const BadRecord& fault) {
      const std::uint64_t unread = unread_after(fault);
      report(chunk, is_caused_by_damage() ? *stream_fault_ : fault, unread);
      last = true;
    }
    std::memset(chunk.bytes.prepare(kChunkPadding), 0, kChunkPadding);
    carried_.clear();
    if (last) {
      // A fault that stops the build should not wait for the rest of the file to be hashed.
      chunk.source = chunk.fault && !options_.skip_bad ? Source{} : file_.finish();
      chunk.source->format = format_.description;
      // The line that ends after the slice's last byte is the next slice's first frame.
      if (jumps_ && chunk.source->slice && frame_offset_ >= end_)
        chunk.source->slice->lines = std::max<std::uint64_t>(line_, 2) - 2;
    } else {
      carried_.append(unframed(chunk));
      note_position(chunk);
    }
    chunk.progress = file_.offset();
  }

 private:
  std::string_view unframed(const Chunk& chunk) const { return chunk.bytes.view().substr(start_); }

  void note_position(Chunk& chunk) const {
    if (!discarding_) chunk.next = file_.position(stream_.offset() - carried_.size(), line_);
  }

  bool is_own() const { return frame_offset_ >= begin_; }

  /// Whether the next bytes can simply be cut at line ends, with no limit or slice in the way.
  bool is_between_blocks() const {
    const bool is_plain =
        file_.is_local_file() && stream_.reads_directly(file_) && stream_.offset() == file_.offset();
    return frames_lines_ && (is_plain || batches_ != nullptr) && is_own() && !discarding_ && !stream_fault_ &&
           format_.framer->scanned() == carried_.size() &&
           options_.max_record_bytes >= options_.chunk_bytes + kMaxCarriedBytes;
  }

  bool take_block(Chunk& chunk) {
    // A long line may have taken the whole block with it.
    if (stream_.offset() >= *chunk.block + options_.chunk_bytes) {
      chunk.spans.clear();
      return true;
    }
    const std::optional<std::string_view> fresh =
        join_line_block(carried_.view(), stream_.offset(), line_, chunk);
    if (!fresh) return false;
    if (batches_ == nullptr) file_.note_at(stream_.offset(), *fresh, chunk.block_hash);
    stream_.skip(fresh->size());
    line_ += chunk.spans.size();
    const Chunk::Span& last = chunk.spans[chunk.spans.size() - 1];
    carried_.clear();
    carried_.append(chunk.bytes.view().substr(last.begin + last.size + 1));
    format_.framer->start_after(carried_.size());
    frame_offset_ = stream_.offset() - carried_.size();
    return true;
  }

  void report(Chunk& chunk, const BadRecord& fault, std::uint64_t unread_bytes = 0) const {
    if (is_own()) chunk.fault = {line_, fault, unread_bytes};
  }

  /// How many of the file's bytes are lost to a fault that ends it.
  std::uint64_t unread_after(const BadRecord& fault) const {
    const std::uint64_t read = format_.fault                   ? 0
                               : stream_.reads_directly(file_) ? frame_offset_
                                                               : file_.offset();
    const std::uint64_t bytes = file_.input().bytes;
    return bytes - std::min(bytes, fault.offset.value_or(read));
  }

  /// Altered text may break the framing long before its checksum, so this reads on to that.
  bool is_caused_by_damage() {
    if (!options_.skip_bad || format_.fault || stream_.reads_directly(file_)) return false;
    std::string block(std::size_t{64} << 10, '\0');
    try {
      while (!stream_fault_ && stream_.read(block) != 0) control_.check_stop();
    } catch (const BadRecord& fault) {
      stream_fault_ = fault;
    }
    return stream_fault_ && stream_fault_->suspect;
  }

  /// Reads until the chunk has a frame or a fault. Returns whether the stream has ended.
  bool fill(Chunk& chunk) {
    if (format_.fault) throw BadRecord(*format_.fault);
    if (frame(chunk, false)) return false;  // A chunk that ends at a fault leaves whole records behind.
    bool has_turn = false;
    while (true) {
      const bool last = read_more(chunk);
      if (frame(chunk, last)) return last && !chunk.fault;
      if (last) return true;
      if (!discarding_ && unframed(chunk).size() > options_.max_record_bytes + kChunkPadding) {
        report(chunk, too_large(options_.max_record_bytes));
        discarding_ = true;
      }
      if (discarding_) {
        pass(chunk, format_.framer->forget());
        if (unframed(chunk).size() > options_.max_record_bytes + kChunkPadding)
          throw too_large(options_.max_record_bytes);
        return false;
      }
      if (chunk.bytes.size() > options_.large_chunk_bytes && !std::exchange(has_turn, true))
        control_.wait_for_turn();
      control_.check_stop();
    }
  }

  /// Returns whether the stream has ended. Damage is thrown by the next call, once the bytes before it are
  /// framed.
  bool read_more(Chunk& chunk) {
    if (stream_fault_) throw BadRecord(*stream_fault_);
    constexpr std::size_t kSpare = 16;
    // A framer looks at an endless run of blanks again each time, so reads grow with it to keep that linear.
    const std::size_t size =
        std::max(options_.chunk_bytes, (unframed(chunk).size() - format_.framer->scanned()) / 4);
    char* const goal = chunk.bytes.prepare(size + kSpare + kChunkPadding) + size;
    try {
      while (chunk.bytes.end() < goal) {
        const std::size_t count = stream_.read({chunk.bytes.end(), goal + kSpare});
        if (count == 0) return true;
        chunk.bytes.commit(chunk.bytes.end() + count);
      }
    } catch (const BadRecord& fault) {
      stream_fault_ = fault;
    }
    return false;
  }

  /// Returns whether it found any frame.
  bool frame(Chunk& chunk, bool last) {
    const std::size_t first = start_;
    while (const std::optional<Framer::Frame> frame = format_.framer->next(unframed(chunk), last)) {
      if (!std::exchange(discarding_, false) && frame->is_record && is_own()) {
        if (frame->end > options_.max_record_bytes) {
          chunk.fault = {line_, too_large(options_.max_record_bytes)};
        } else {
          chunk.spans.push_back({start_, frame->end, line_});
        }
      }
      if (frames_lines_) {
        start_ += frame->next;
        ++line_;
      } else {
        pass(chunk, frame->next);
      }
      frame_offset_ = stream_.offset() - unframed(chunk).size();
      if (chunk.fault || frame_offset_ >= end_) break;
    }
    return start_ != first;
  }

  void pass(const Chunk& chunk, std::size_t count) {
    line_ += simd::count_newlines(unframed(chunk).substr(0, count));
    start_ += count;
  }

  InputStream stream_;
  FileStream& file_;
  MemberBatches* batches_;
  TextFormat format_;
  const ReadOptions& options_;
  ReadControl& control_;
  bool frames_lines_;
  /// The line, and the place in the chunk, at which the next frame starts.
  std::uint64_t line_;
  std::size_t start_ = 0;
  /// The same place in the stream, and the range in which a frame must start there to be read.
  std::uint64_t frame_offset_ = 0;
  std::uint64_t begin_ = 0;
  std::uint64_t end_ = UINT64_MAX;
  /// Whether each slice of this input starts at its own bytes, and numbers its lines from there.
  bool jumps_ = false;
  /// The start of a record that the last chunk did not hold whole.
  Buffer<char> carried_;
  bool discarding_ = false;
  std::optional<BadRecord> stream_fault_;
};

}  // namespace

std::unique_ptr<RecordReader> read_frames(InputStream stream, FileStream& file, TextFormat format,
                                          const ReadOptions& options, ReadControl& control,
                                          const Position* resume) {
  return std::make_unique<FramedReader>(std::move(stream), file, std::move(format), options, control, resume);
}

}  // namespace tokenmill
