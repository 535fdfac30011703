#pragma once
// Fetching from remote datasets ahead of the reads. For a local dataset, all of this does nothing.

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "io/range_file.h"
#include "io/read_scope.h"
#include "store/dataset_reader.h"

namespace tokenmill {

class CheckedFile;

/// Gathers what will be read, so that it is fetched side by side, and neighbours share a request.
class ReadPlan {
 public:
  /// With `holds`, what is fetched stays in memory as long as they do.
  explicit ReadPlan(Holds* holds = nullptr) noexcept : holds_(holds) {}

  /// Whether it is a remote view whose rows are not a range.
  static bool is_scattered(const DatasetReader& reader) noexcept;

  /// What DatasetReader::size() reads.
  void add_length(const DatasetReader& reader, std::uint64_t row, std::size_t column);
  /// What DatasetReader::read() needs to find a cell.
  void add_entry(const DatasetReader& reader, std::uint64_t row, std::size_t column);
  void add_origin(const DatasetReader& reader, std::uint64_t row);

  /// How far a request may go on: by at most `bytes`, and not past the row or the token `stop`.
  struct Reach {
    std::uint64_t stop;
    std::uint64_t bytes;
  };
  /// These two wait for the entries of the rows, and of the one before `stop`, so start() those first.
  void add_cell(const DatasetReader& reader, std::uint64_t row, std::size_t column, std::uint64_t begin = 0,
                std::uint64_t count = UINT64_MAX, Reach reach = {});
  /// Rows that later plans will serve. Nothing if they have more than `reach.bytes`.
  void add_rows(const DatasetReader& reader, std::uint64_t first, std::size_t column, Reach reach);
  /// What DatasetReader::read_tokens() reads.
  void add_tokens(const DatasetReader& reader, std::uint64_t token, std::size_t column, std::uint64_t count,
                  Reach reach = {});

  struct Token {
    const DatasetReader* reader;
    std::uint64_t token;
  };
  /// Fetches what DatasetReader::find_token() reads, for all of them in the same few rounds, and waits for
  /// it.
  void find_tokens(std::span<const Token> tokens);

  /// Sends the requests for what has been added since the last call. It does not wait.
  void start();

 private:
  void add(const CheckedFile& file, WantedRange range);

  Holds* holds_;
  std::map<const RangeFile*, std::vector<WantedRange>> ranges_;
};

/// A ReadScope for a chunk of rows. Rows that lie apart are fetched together at once; others as any scan's
/// are.
class RowsInUse {
 public:
  RowsInUse(const DatasetReader& reader, std::uint64_t first, std::uint64_t end,
            std::optional<std::size_t> only_column = {});

  ReadScope& scope() noexcept { return scope_; }

 private:
  Holds holds_;
  ReadScope scope_;
};

}  // namespace tokenmill
