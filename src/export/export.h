#pragma once
// Writes datasets in the formats of other trainers. docs/trainers.md has the rules.

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/json.h"
#include "export/table_file.h"
#include "tokenmill/build_options.h"
#include "tokenmill/loader.h"

namespace tokenmill {

struct ExportOptions {
  /// One of export_format_names().
  std::string format;
  /// As for the Loader. The defaults depend on the format.
  BatchLayout layout = BatchLayout::automatic;
  std::optional<std::uint64_t> length;
  /// The stored columns to write besides the ids and their labels. The default is all.
  std::optional<std::vector<std::string>> columns;
  /// About how large a file may get.
  std::optional<std::uint64_t> shard_bytes;
  /// 0 means every core. The files are the same for any count.
  unsigned threads = 0;
  /// Formats of Arrow or Parquet files are refused without it.
  TableWriterLoader load_table_writer;
  /// Called on the calling thread. It may throw to stop the work.
  std::function<void(const Progress&)> progress;
};

/// A split such as "train", or all the data if the name is empty.
struct NamedDataset {
  std::string split;
  Dataset dataset;
};

struct ExportResult {
  struct Split {
    std::string name;
    std::uint64_t rows;
    /// Rows, windows or packs, as they were written.
    std::uint64_t samples;
    std::uint64_t tokens;
    /// Too few for a last window, in a format whose reader needs whole ones.
    std::uint64_t left_over_tokens;
  };

  std::filesystem::path output;
  std::string format;
  std::vector<Split> splits;
  std::uint64_t bytes = 0;
  /// They refer to options as errors do.
  std::vector<std::string> notes;
  /// Lines for the trainer's configuration.
  std::string configuration;

  /// `spell` turns a note into a front end's words.
  Json to_json(std::string (*spell)(std::string_view)) const;
};

std::vector<std::string> export_format_names();

/// Reads "windows", "padded" or "packed". Throws std::invalid_argument.
BatchLayout parse_layout(std::string_view name);

/// Opens a dataset, a pair or a folder of splits, by its path or URL.
std::vector<NamedDataset> open_named_datasets(const std::string& location);

/// Throws unless `output` can be written, and is absent, empty, or an earlier export and nothing else.
void check_export_output(const std::filesystem::path& output);

/// Replaces `output` as a whole. Throws std::invalid_argument for options that do not fit the format, and
/// Error for data that it cannot hold.
ExportResult export_datasets(std::vector<NamedDataset> datasets, const std::filesystem::path& output,
                             const ExportOptions& options);

}  // namespace tokenmill
