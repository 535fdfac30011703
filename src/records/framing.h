#pragma once
// What the readers of all text formats share.

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/utf8.h"
#include "records/byte_stream.h"
#include "records/reader.h"
#include "simd/byte_search.h"

namespace tokenmill {

struct TableHeader;

/// Finds where the records of a stream end. A frame is one record, or the filler between two. A framer keeps
/// no state from one frame to the next, so a restarted build can use a new one.
class Framer {
 public:
  struct Frame {
    /// The record's end, and the start of what follows it.
    std::size_t end;
    std::size_t next;
    /// False for filler, such as the comma between two items of an array.
    bool is_record = true;
  };

  virtual ~Framer() = default;

  /// The frame that `text` starts with, or nothing if more text is needed: the next call then brings the same
  /// text and more. With `last`, no more will come, and nothing means that all is done. Throws BadRecord if
  /// the rest of the stream cannot be read.
  std::optional<Frame> next(std::string_view text, bool last) {
    const std::optional<Frame> frame = find(text, last);
    if (frame) scanned_ = 0;
    return frame;
  }

  /// Gives up the front of a record that is too large to hold, and returns how many bytes that is.
  std::size_t forget() {
    constexpr std::size_t kLookBehind = 16;
    const std::size_t count = scanned_ > kLookBehind ? scanned_ - kLookBehind : 0;
    scanned_ -= count;
    return count;
  }

  std::size_t scanned() const noexcept { return scanned_; }

  /// Starts on a new frame, which is known not to end in its first `count` bytes.
  void start_after(std::size_t count) noexcept { scanned_ = count; }

  /// Whether each frame is one line, which saves counting them.
  virtual bool frames_lines() const { return false; }

 protected:
  virtual std::optional<Frame> find(std::string_view text, bool last) = 0;

  /// At the stream's end, the rest is one record.
  static std::optional<Frame> rest(std::string_view text, bool last) {
    return last && !text.empty() ? std::optional(Frame{text.size(), text.size()}) : std::nullopt;
  }

  /// How many bytes of the current frame have been searched for its end.
  std::size_t scanned_ = 0;
};

/// How to read the rest of a stream, once its header is passed.
struct TextFormat {
  std::unique_ptr<Framer> framer;
  std::shared_ptr<const RecordParser> parser;
  std::uint64_t first_line = 1;
  /// Set in place of a framer if the stream cannot be read. It is reported at `first_line`.
  std::optional<BadRecord> fault{};
  /// For Source::format.
  std::string description{};
};

std::unique_ptr<Framer> line_framer();

/// Guesses which of jsonl_strict, json_array and json_indented a stream in the format json or jsonl holds.
InputFormat detect_json_layout(InputStream& stream, InputFormat format, const ReadOptions& options);

// Those that take the stream move it to the first record, and throw BadRecord.
TextFormat json_format(InputStream& stream, InputFormat layout, const ReadOptions& options);
TextFormat table_format(InputStream& stream, const TableHeader& header, const ReadOptions& options);
TextFormat plain_format(InputFormat format, const ReadOptions& options);
TextFormat fasta_format(const ReadOptions& options);

/// Calls parse(text, line) for each record of the chunk, and hands its faults to the sink. The text is valid
/// UTF-8, with kChunkPadding bytes before it that may be overwritten, and as many after it that may be read.
template <typename Parse>
void for_each_frame(Chunk& chunk, const ReadOptions& options, RecordSink& sink, Parse parse) {
  if (chunk.spans.empty()) return;
  const Chunk::Span& last = chunk.spans[chunk.spans.size() - 1];
  const bool all_valid =
      utf8::is_valid({&chunk.bytes[chunk.spans[0].begin], &chunk.bytes[last.begin + last.size]});
  std::string repaired;
  for (const Chunk::Span& span : chunk.spans) {
    std::span<char> text(&chunk.bytes[span.begin], span.size);
    if (const std::string_view bytes(text.data(), text.size()); !all_valid && !utf8::is_valid(bytes)) {
      if (!options.replace_invalid) {
        const std::size_t valid = utf8::valid_prefix(bytes);
        sink.reject(span.line + simd::count_newlines(bytes.substr(0, valid)),
                    invalid_text(bytes.substr(valid)));
        continue;
      }
      sink.count("repaired", 1);
      repaired.assign(kChunkPadding, ' ').append(repair_text(bytes)).append(kChunkPadding, ' ');
      text = std::span(repaired).subspan(kChunkPadding, repaired.size() - 2 * kChunkPadding);
    }
    try {
      parse(text, span.line);
    } catch (const BadRecord& fault) {
      sink.reject(span.line, fault);
    }
  }
}

}  // namespace tokenmill
