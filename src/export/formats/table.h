#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "export/job.h"

namespace tokenmill::exporting {

/// The columns of an Arrow or Parquet file, and how each comes from a sample.
class Table {
 public:
  using Append = std::function<void(const Split& split, std::span<const RowSpan> sample, Bytes& values)>;

  /// Throws Error if the job has nothing that writes such files.
  explicit Table(Job& job);

  /// `field` is from arrow_field(), and `dtype` is that of the numbers that `append` appends. Throws Error if
  /// the name is taken.
  void add_field(Json field, Dtype dtype, Append append);
  /// A column of lists.
  void add(const std::string& name, Dtype dtype, Append append);
  /// The same with the values of the first column, which are made once.
  void repeat_first(const std::string& name);

  bool has(std::string_view name) const;
  std::vector<std::string> names() const;
  /// About what a token adds to a file, before any compression.
  std::uint64_t bytes_per_token() const;

  /// Returns a hash of the fields and the values.
  std::string write(const Shard& shard, const std::filesystem::path& name, std::uint64_t batch_tokens) const;

 private:
  struct Source {
    std::size_t width;
    /// Empty if the values are those of the first column.
    Append append;
  };

  void encode(const Split& split, Chunk& chunk) const;

  Job& job_;
  TableFileOpener open_file_;
  Json::Array fields_;
  std::vector<Source> sources_;
};

}  // namespace tokenmill::exporting
