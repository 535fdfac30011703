#pragma once
// Reading has two steps. A RecordReader cuts its input into chunks, one after another, doing as little as it
// can; then any thread has a RecordParser turn a chunk into records.

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/buffer.h"
#include "base/hash_part.h"
#include "records/record.h"
#include "store/sources.h"
#include "tokenmill/tokenizer.h"

namespace tokenmill {

class RecordParser;
class RowStream;

/// The spare bytes before and after a chunk's records, which vector code may touch.
inline constexpr std::size_t kChunkPadding = 64;

/// A place between two records, from which a restarted build can resume.
struct Position {
  /// In bytes of text, or in rows.
  std::uint64_t offset = 0;
  std::uint64_t line = 1;
  /// The input's signature, and the hasher's state after the `hashed` bytes that led up to here.
  std::string signature;
  std::uint64_t hashed = 0;
  std::string hasher;
};

struct Chunk {
  /// A record in `bytes`; in a chunk of rows, one value.
  struct Span {
    std::size_t begin;
    std::size_t size;
    std::uint64_t line;
    ValueKind kind = ValueKind::text;
  };
  struct Fault {
    std::uint64_t line;
    BadRecord fault;
    /// If the fault ends the input: how many of the file's bytes stay unread.
    std::uint64_t unread_bytes = 0;
  };

  Buffer<char> bytes;
  Buffer<Span> spans;
  /// The file offset of the bytes, if read_ahead() has loaded them.
  std::optional<std::uint64_t> block;
  HashPart block_hash;
  /// A bad record, or damage to the file, that follows the last span.
  std::optional<Fault> fault;
  /// Null if there is nothing to parse.
  std::shared_ptr<const RecordParser> parser;

  /// The count of the input's bytes that have been read, up to this chunk's end.
  std::uint64_t progress = 0;
  /// Where the next chunk starts, if a later process could start there.
  std::optional<Position> next;
  /// Set in the input's last chunk only.
  std::optional<Source> source;

  /// Work for later chunks, which a worker does after this one, while it holds up neither the reader nor the
  /// writer. It may outlive the reader. If nobody runs it, the reader does the work when it needs the result.
  std::function<void()> errand;
  /// Whether the reader has work for every thread, so that they need not open later inputs.
  bool has_work_for_all = false;
};

class RecordParser {
 public:
  virtual ~RecordParser() = default;
  /// May overwrite the chunk's bytes. Called on several threads at once.
  virtual void parse(Chunk& chunk, RecordSink& sink) const = 0;
};

class RecordReader {
 public:
  virtual ~RecordReader() = default;
  /// Fills a chunk that is empty, but for what read_ahead() has put there. Not called after the last chunk.
  virtual void read(Chunk& chunk) = 0;

  struct Range {
    std::uint64_t begin = 0;
    std::uint64_t end = 0;
  };
  /// The bytes that can be read ahead of the next call to read().
  virtual Range bytes_ahead() const { return {}; }
  /// Does the most of read()'s work beforehand, for `chunk_bytes` from `offset`. Other threads may be in this
  /// call or in read(). The chunks should then go to read() in order, though any order gives the right
  /// records.
  virtual void read_ahead(std::uint64_t /*offset*/, Chunk& /*chunk*/) const {}

  /// A shard that starts inside a file numbers its lines from there. This reads the part before, and returns
  /// the offset to add.
  virtual std::uint64_t count_lines_before() { return 0; }
};

/// What a reader may ask of the pipeline that drives it. Each call throws if the work is being stopped.
class ReadControl {
 public:
  virtual void check_stop() = 0;
  /// Returns once all earlier chunks are written, so that only one large record is in memory at a time.
  virtual void wait_for_turn() = 0;
  /// For code that must run on the thread that started the build.
  virtual void run_on_calling_thread(const std::function<void()>& task) = 0;

 protected:
  ~ReadControl() = default;
};

enum class InputFormat {
  automatic,
  jsonl,
  json,
  text,
  lines,
  paragraphs,
  csv,
  tsv,
  tsv_unquoted,
  fasta,
  parquet,
  arrow,
  // These name a layout or a quoting that json, jsonl and tsv leave to a guess.
  jsonl_strict,
  json_array,
  json_indented,
  tsv_quoted,
};

struct ReadOptions;

/// Opens a Parquet or Arrow file. Throws BadRecord if it is damaged.
using TableOpener = std::function<std::unique_ptr<RowStream>(const std::string& path, InputFormat format,
                                                             const ReadOptions& options)>;

/// Readers and parsers keep a reference to these.
struct ReadOptions {
  /// The fields to extract. Plain text, FASTA and datasets put their text into the first, whatever its name.
  std::vector<Field> fields;
  InputFormat format = InputFormat::automatic;
  /// Between the documents of a text, or the cells of a table.
  std::string separator;
  bool skip_bad = false;
  bool replace_invalid = false;
  /// Small enough to stay in the processor's cache from reading to encoding.
  std::size_t chunk_bytes = std::size_t{256} << 10;
  /// A chunk that grows beyond this waits for its turn.
  std::uint64_t large_chunk_bytes = std::uint64_t{32} << 20;
  std::uint64_t max_record_bytes = std::uint64_t{1} << 31;
  /// The largest decompression window that a file may need.
  std::uint64_t max_window_bytes = std::uint64_t{1} << 31;
  /// Decodes the datasets among the inputs, in place of their own tokenizers.
  std::optional<Tokenizer> input_tokenizer;
  TableOpener open_table;
  /// The encoding of text without a byte order mark. Empty means UTF-8.
  std::string encoding{};
  /// The line of a table's header, from 1. Guessed if unset.
  std::optional<std::uint64_t> header_line{};
  /// Whether a space after a table's separator is dropped. If unset, it is where the header has one.
  std::optional<bool> skip_initial_space{};
  /// What a reader's errands may hold in memory.
  std::uint64_t ahead_bytes = std::uint64_t{64} << 20;
  /// What the pages of a table that hold one row may take in memory.
  std::uint64_t max_page_bytes = std::uint64_t{4} << 30;
};

}  // namespace tokenmill
