#pragma once
// manifest.json, as docs/format.md describes it.

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"
#include "store/roles.h"
#include "tokenmill/dataset.h"

namespace tokenmill {

inline constexpr std::string_view kManifestFile = "manifest.json";
inline constexpr std::string_view kOriginFile = "origin.bin";
inline constexpr std::string_view kSourcesFile = "sources.jsonl";
inline constexpr std::string_view kDroppedFile = "dropped.jsonl";
inline constexpr std::string_view kTokenizerFolder = "tokenizer";
inline constexpr std::string_view kInputIds = "input_ids";
inline constexpr std::string_view kAttentionMask = "attention_mask";

inline constexpr const char* kDamageRemedy = "Copy the dataset again, or build it with ‹--force›.";

/// An entry of origin.bin holds the line in its low bits, and the source's number above them.
inline constexpr unsigned kOriginLineBits = 40;
inline constexpr std::uint64_t kMaxSources = std::uint64_t{1} << (64 - kOriginLineBits);

/// In a numbered column, this stands for the row's position in the dataset.
inline constexpr std::int64_t kRowNumber = INT64_MIN;

struct Checksum {
  std::uint64_t bytes = 0;
  std::string xxh128;
  /// Where the checksums of its blocks start in the part's blocks.xxh3, if it has them.
  std::optional<std::uint64_t> blocks_at{};
};

/// By file name.
using Checksums = std::map<std::string, Checksum, std::less<>>;

/// A run of rows whose files lie in one folder.
struct Part {
  std::string folder = ".";
  std::uint64_t rows = 0;
  Checksums files;
  /// Offset for the line numbers of this part's first input file, if that file starts in an earlier part.
  std::uint64_t lines_before = 0;
};

/// The ids that a build put around each document.
struct AddedIds {
  std::vector<TokenId> prefix;
  std::vector<TokenId> suffix;
};

struct StoredTokenizer {
  std::string name;
  std::string fingerprint;
  bool use_fast = true;
  std::uint64_t id_limit = 0;
  Checksums files;
  /// Another one only while a remote dataset is being replaced.
  std::string folder{kTokenizerFolder};
};

struct Manifest {
  /// The encoder that made the rows.
  std::string kind;
  std::vector<Column> columns;
  /// One for each column, after parse() or complete_roles(). While there are none, dump() leaves roles and
  /// traits out, which keeps them out of a build's reuse key.
  std::vector<ColumnRole> roles;
  DatasetTraits traits;
  std::vector<Part> parts;
  /// Those that belong to no part.
  Checksums files;
  /// The name of an int64 column that may hold kRowNumber, if any.
  std::string numbered;
  std::optional<StoredTokenizer> tokenizer;
  AddedIds added;
  /// How the rows were made, and the record counts. The store does not look inside either.
  Json build;
  Json records;
  /// The operations that the rows have been through since, the latest last.
  Json::Array history;

  std::uint64_t rows() const;
  /// The size of a column's data in all parts.
  std::uint64_t column_bytes(std::size_t column) const;
  /// Whether each row's input file and line are stored.
  bool has_origins() const;
  /// By their paths inside the dataset.
  Checksums all_files() const;
  std::string dump() const;
  /// Throws DatasetError, naming `file`, for anything but a well-formed manifest of a known version whose
  /// paths all stay inside its folder.
  static Manifest parse(std::string_view text, const std::filesystem::path& file);
};

/// The text of a non-empty object, with a last member that is the checksum of all lines before it.
std::string with_checksum(const Json& object);
bool matches_checksum(std::string_view text);

/// Whether the text is a tokenmill manifest, of any version, and whether the folder has one.
bool is_own_manifest(std::string_view text);
bool is_dataset_folder(const std::filesystem::path& folder);

/// The names in the manifest of a folder of splits; none for any other text.
std::vector<std::string> splits_named_in(std::string_view text);

/// Returns the name. Throws JsonError if it leads out of its folder.
std::string inner_path(const std::string& name);

/// Whether the name can be a column's: it becomes a file name.
bool is_column_name(std::string_view name);

/// Whether the column has an .idx file.
inline bool has_own_index(const Column& column) {
  return column.layout != ColumnLayout::fixed && column.index.empty();
}

}  // namespace tokenmill
