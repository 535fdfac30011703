#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "base/buffer.h"
#include "store/record_counts.h"
#include "store/rewrite/inputs.h"
#include "store/rewrite/operation.h"
#include "store/row_batch.h"

namespace tokenmill {

/// What became of some rows.
struct RowCounts {
  /// A record counts with its first row.
  RecordCounts records;
  /// The rows that were dropped, by reason.
  RecordCounts rows;

  void add(const RowCounts& later) {
    records.add(later.records);
    rows.add(later.rows);
  }
};

/// Turns an operation's decisions about one chunk into what the writer appends. It serves one thread.
class RowCopier final : RowSink {
 public:
  /// `inputs` are those that are open, `columns` the output's, and `sources` the ledger's. All must outlive
  /// this.
  RowCopier(std::span<const RewriteInput> inputs, std::span<const Column> columns,
            std::span<const Source> sources, bool keeps_origins, Spill spill);

  /// Replaces the results. Throws std::logic_error if the operation breaks its contract.
  void copy(const Operation& operation, std::uint64_t first, std::uint64_t end);

  RowBatch batch;
  Buffer<std::uint64_t> origins;
  /// Lines of dropped.jsonl.
  std::string dropped;
  RowCounts counts;

 private:
  Cell cell(std::uint64_t row, std::size_t column) const override;
  void keep(std::uint64_t row, std::span<const std::string_view> new_values) override;
  void drop(std::uint64_t row, std::string_view reason, std::string_view cause) override;
  void pass(std::uint64_t row) override { decide(row); }

  const RewriteInput& input_of(std::uint64_t row) const;
  const RewriteInput& decide(std::uint64_t row);
  void append(std::size_t column, std::string_view value);
  void release_inputs();

  std::span<const RewriteInput> inputs_;
  std::span<const Column> columns_;
  std::span<const Source> sources_;
  bool keeps_origins_;
  Spill spill_;
  bool keeps_order_ = true;
  /// The chunk's first position, and the next one to be decided.
  std::uint64_t first_ = 0;
  std::uint64_t position_ = 0;
  std::size_t unreleased_bytes_ = 0;
};

}  // namespace tokenmill
