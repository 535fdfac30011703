#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "base/file.h"
#include "records/compression.h"
#include "tokenmill/build.h"

namespace tokenmill {

struct DecodeOptions {
  enum class Format { jsonl, text, fasta };

  /// In place of the dataset's own.
  std::optional<Tokenizer> tokenizer;
  std::uint64_t first_row = 0;
  /// The row after the last. It may be past the dataset's end.
  std::uint64_t end_row = UINT64_MAX;
  Format format = Format::jsonl;
  /// If set, each JSON line has it as "split".
  std::string split;
  /// None, gzip or zstd.
  Compression compression = Compression::none;
  /// These two are as in BuildOptions. Progress is counted in bytes of ids.
  unsigned threads = 0;
  std::function<void(const Progress&)> progress;
};

/// Writes each row's document as a line, in order, decoding on several threads. Returns the count of rows.
std::uint64_t decode_rows(const Dataset& dataset, const File& out, const DecodeOptions& options);

}  // namespace tokenmill
