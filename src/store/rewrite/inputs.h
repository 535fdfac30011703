#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "store/dataset_reader.h"
#include "store/merge/provenance_merger.h"
#include "store/rewrite/operation.h"

namespace tokenmill {

/// One input of an operation, while its rows are copied.
class RewriteInput {
 public:
  /// `shifts` are the ledger's for this member.
  RewriteInput(const Member& member, std::uint64_t first_row, std::vector<ProvenanceMerger::Shift> shifts);

  /// Checks the dataset, so that new checksums never vouch for damaged bytes.
  void open(bool verify_all, const std::function<void()>& poll);
  /// The whole dataset of an input that is a view, with its rows counted from 0. `member` must outlive it.
  RewriteInput whole(const Member& member) const { return {member, 0, shifts_}; }
  void close();

  const Member& member() const noexcept { return *member_; }
  /// In the numbering through all inputs.
  std::uint64_t first_row() const noexcept { return first_row_; }
  std::uint64_t end_row() const noexcept { return first_row_ + member_->rows; }

  // These need the input open, and count rows from its own first.
  const RowSource& rows() const noexcept { return *rows_; }
  /// Nothing for a table.
  const std::optional<DatasetReader>& reader() const noexcept { return reader_; }
  bool has_origins() const noexcept { return has_origins_; }
  /// The row's entry of origin.bin, among the ledger's sources.
  std::uint64_t origin(std::uint64_t row) const;
  /// Whether it is the first row of its record, in the whole dataset.
  bool starts_record(std::uint64_t row) const;
  bool is_row_number(std::uint64_t row, std::size_t column) const {
    return column == numbered_column_ && reader_->is_row_number(row, column);
  }
  /// An estimate, for sizing chunks.
  std::uint64_t bytes_per_row() const;

 private:
  const Member* member_;
  std::uint64_t first_row_;
  std::vector<ProvenanceMerger::Shift> shifts_;
  bool has_origins_;
  /// For each row of the whole dataset. Empty if each is a record.
  std::vector<bool> starts_record_;
  std::optional<std::size_t> numbered_column_;
  std::shared_ptr<const RowSource> rows_;
  std::optional<DatasetReader> reader_;
};

}  // namespace tokenmill
