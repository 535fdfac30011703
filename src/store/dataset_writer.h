#pragma once

#include <cstdint>
#include <deque>
#include <future>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "store/column_writer.h"
#include "store/sources.h"
#include "store/staging.h"

namespace tokenmill {

/// Writes a dataset of one part into a staging folder, and to its destination if it has one. One thread at a
/// time may use it.
class DatasetWriter {
 public:
  /// Starts afresh, or after the bytes that an earlier writer's save() describes.
  DatasetWriter(const Staging& staging, std::span<const Column> columns, const Json& saved = {});
  DatasetWriter(const DatasetWriter&) = delete;
  DatasetWriter& operator=(const DatasetWriter&) = delete;
  ~DatasetWriter();

  /// `origins` are entries of origin.bin: one for each row, or none in the whole dataset.
  /// `late` is as for AppendFile.
  void append(const RowBatch& batch, std::span<const std::uint64_t> origins, LateWrites* late = nullptr);
  void add_source(const Source& source);
  /// Lines of dropped.jsonl.
  void add_dropped(std::string_view lines);
  void add_tokenizer_files(const std::map<std::string, std::string_view>& files);
  /// The same, once, while rows are added. The bytes must outlive the writer, and finish() throws any error.
  void start_tokenizer_files(std::map<std::string, std::string_view> files);
  /// Groups the first column's rows into Megatron documents of these sizes, where each row is not its own.
  /// The sizes must come to cover all rows.
  void add_documents(std::span<const std::int32_t> sizes) { columns_.front().append_documents(sizes); }

  std::uint64_t rows() const noexcept { return rows_; }

  /// Makes all rows so far durable.
  Json save();

  /// Completes and syncs the files, and then writes the manifest, after filling in its part and checksums.
  void finish(Manifest manifest);

 private:
  const Staging& staging_;
  std::filesystem::path folder_;
  std::unique_ptr<PieceSender> sender_;
  std::deque<ColumnWriter> columns_;
  ChecksummedFile origins_;
  AppendFile sources_;
  AppendFile dropped_;
  std::deque<File> tokenizer_files_;
  Checksums tokenizer_checksums_;
  std::future<void> tokenizer_copy_;
  std::uint64_t rows_;
};

/// Appends a line of dropped.jsonl.
void append_dropped_line(std::string_view file, std::uint64_t line, std::string_view reason,
                         std::string_view cause, std::string& out);

}  // namespace tokenmill
