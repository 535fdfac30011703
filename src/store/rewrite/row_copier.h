#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/buffer.h"
#include "store/rewrite/inputs.h"
#include "store/rewrite/operation.h"
#include "store/rewrite/row_counts.h"
#include "store/rewrite/row_sorter.h"
#include "store/row_batch.h"

namespace tokenmill {

/// Turns an operation's decisions about one chunk into what the writer appends. It serves one thread.
class RowCopier final : RowSink {
 public:
  /// `input` must be open. `columns` are the output's, and `sources` those of all inputs. All must outlive
  /// this.
  RowCopier(const RewriteInput& input, std::span<const Column> columns, std::span<const Source> sources,
            bool keeps_origins, Spill spill);

  /// Replaces the results. Throws std::logic_error if the operation breaks its contract.
  void copy(const Operation& operation, std::uint64_t first, std::uint64_t end);
  /// For RowOrder::sorted, whose rows do not go into the batch.
  void add_to(RowSorter& sorter);

  RowBatch batch;
  Buffer<std::uint64_t> origins;
  /// Lines of dropped.jsonl.
  std::string dropped;
  RowCounts counts;

 private:
  const RowSource& input() const override { return input_.rows(); }
  std::uint64_t first_row() const override { return input_.first_row(); }
  void keep(std::uint64_t row, std::span<const std::string_view> new_values) override {
    copy_row(row, std::nullopt, new_values);
  }
  void drop(std::uint64_t row, std::string_view reason, std::string_view cause, const Json& details) override;
  void edit(std::uint64_t row, std::string_view ids, std::span<const std::string_view> new_values,
            std::string_view reason, std::string_view cause) override;
  void count(std::string_view name, std::uint64_t count) override { counts.rows.count(name, count); }
  void pass(std::uint64_t row) override { decide(row); }

  /// Returns the row's number in its input.
  std::uint64_t decide(std::uint64_t row);
  void copy_row(std::uint64_t row, std::optional<std::string_view> ids,
                std::span<const std::string_view> new_values);
  Origin origin_of(std::uint64_t own_row) const;
  void note_example(std::uint64_t row, std::string_view reason, std::string_view cause, const Json& details);
  void append(std::size_t column, std::string_view value, bool is_mapped);
  void release_input();

  const RewriteInput& input_;
  std::span<const Column> columns_;
  std::span<const Source> sources_;
  bool keeps_origins_;
  bool keeps_examples_ = false;
  Spill spill_;
  /// Null unless its rows are to be sorted.
  const Operation* sorting_ = nullptr;
  /// The rows that wait for the sorter. Their values lie in the input, or else in `made_values_`.
  std::vector<std::uint64_t> keys_;
  std::vector<std::string_view> values_;
  std::deque<std::string> made_values_;
  /// What those of a remote input lie in.
  std::vector<std::shared_ptr<const void>> fetched_values_;
  /// The chunk's first row, and the next one to be decided.
  std::uint64_t first_ = 0;
  std::uint64_t next_ = 0;
  std::size_t unreleased_bytes_ = 0;
};

}  // namespace tokenmill
