#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tokenmill/build_options.h"
#include "tokenmill/dataset.h"
#include "tokenmill/error.h"
#include "tokenmill/tokenizer.h"

namespace tokenmill {

struct BuildResult {
  Dataset dataset;
  /// Whether the dataset was there already, made from the same inputs, tokenizer and options.
  bool reused = false;
  /// How many bytes of input an earlier, broken run had done.
  std::uint64_t resumed_bytes = 0;
};

/// Encodes the records of files, folders, globs, datasets and "-" (standard input), and publishes the dataset
/// in one step. Its files have the same bytes for any count of threads or restarts. URLs, Arrow and all but
/// the plainest Parquet (flat texts and numbers, with Snappy or zstd) need the Python package.
/// Throws DataError for bad input, DatasetError if the output exists and is no dataset, and
/// std::invalid_argument for bad options. An earlier dataset at the output is then unharmed.
BuildResult build(const std::vector<std::string>& inputs, const Tokenizer& tokenizer,
                  const BuildOptions& options = {});

}  // namespace tokenmill
