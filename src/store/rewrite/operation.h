#pragma once
// An operation takes datasets and gives a dataset. It only decides about rows, and Rewrite does the rest.
// Rows are numbered through all its inputs, from 0.

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"
#include "store/merge/members.h"
#include "store/sources.h"

namespace tokenmill {

enum class RowOrder : std::uint8_t {
  unchanged,
  /// As `unchanged`, and every row is kept. Megatron documents of several rows stay whole, inputs are
  /// verified in full, and the output may replace one of them, since nothing is lost. The inputs must come
  /// from read_members().
  concatenated,
  /// By Operation::sort_key(), as in a shuffle. The inputs are still read from start to end.
  sorted,
};

struct NewColumn {
  Column column;
  ColumnRole role = ColumnRole::other;
};

/// One of several runs that each write a range of the rows, and that `merge` joins.
struct OperationShard {
  std::uint32_t index = 0;
  std::uint32_t count = 1;
  std::uint64_t first_row = 0;
  std::uint64_t end_row = 0;
};

struct OperationPlan {
  /// For the manifest's history.
  std::string name;
  /// All else that the output depends on, besides the inputs. An output is reused only if they are equal, so
  /// add a revision when the operation comes to give other rows.
  Json options = Json::object();
  /// At least one. They must be alike, which read_members() checks.
  std::vector<Member> inputs{};
  /// What the operation reads by itself. These are checked for damage, and count for reuse.
  std::vector<std::shared_ptr<const RowSource>> side_inputs{};
  /// They follow the inputs' columns.
  std::vector<NewColumn> new_columns{};
  RowOrder order = RowOrder::unchanged;
  /// Of several outputs of one input, only one should take over its dropped records and counts.
  bool inherits_record_counts = true;
  /// Only for RowOrder::unchanged.
  std::optional<OperationShard> shard{};
  /// Whether the history gets the first few rows that were dropped or edited for each reason.
  bool keeps_examples = false;
};

/// What Operation::prepare() may use.
struct Preparation {
  /// A folder for its files, which the writer removes.
  std::filesystem::path scratch;
  std::function<void()> poll;
  /// Takes the share of the preparation that is done, from 0 to 1.
  std::function<void(double)> progress;
  /// Says that `scratch` holds finished work. A run that goes on after a kill may then find it there.
  std::function<void()> keep_scratch;
};

/// Takes an operation's decisions, one for each row.
class RowSink {
 public:
  virtual ~RowSink() = default;

  /// The input that this chunk's rows are in, and the number of its first row.
  virtual const RowSource& input() const = 0;
  virtual std::uint64_t first_row() const = 0;
  Cell cell(std::uint64_t row, std::size_t column) const { return input().cell(row - first_row(), column); }

  /// Copies the row, with the stored bytes of its value in each new column.
  virtual void keep(std::uint64_t row, std::span<const std::string_view> new_values) = 0;
  void keep(std::uint64_t row) { keep(row, {}); }
  /// Lists the row in dropped.jsonl, and counts it under `reason`. `cause` may be empty.
  /// `details` is null, or an object whose members go into the row's entry too.
  virtual void drop(std::uint64_t row, std::string_view reason, std::string_view cause,
                    const Json& details) = 0;
  void drop(std::uint64_t row, std::string_view reason, std::string_view cause) {
    drop(row, reason, cause, {});
  }
  /// As keep(), with other stored bytes for the first column. The history counts such rows under `reason`.
  virtual void edit(std::uint64_t row, std::string_view ids, std::span<const std::string_view> new_values,
                    std::string_view reason, std::string_view cause) = 0;
  /// Adds to one of the `counts` of the history's entry.
  virtual void count(std::string_view name, std::uint64_t count) = 0;
  /// For a row that another output keeps, and that is thus no loss.
  virtual void pass(std::uint64_t row) = 0;
};

class Operation {
 public:
  virtual ~Operation() = default;

  virtual const OperationPlan& plan() const = 0;

  /// For work that needs all rows, such as finding duplicates. It is not called if the output is up to date,
  /// and is called again after a restart.
  virtual void prepare(const Preparation& /*preparation*/) {}

  /// Makes one decision for each row in [first, end), in order.
  /// Many threads call it at once. A decision must depend on its row alone, and not on the range or on
  /// earlier calls: that is what lets any count of threads and restarts give the same bytes.
  virtual void choose(std::uint64_t first, std::uint64_t end, RowSink& sink) const = 0;

  /// For RowOrder::sorted. Each kept row has a key of its own, below the limit. Keys that are evenly spread
  /// are sorted fastest.
  virtual std::uint64_t sort_key(std::uint64_t row) const { return row; }
  virtual std::uint64_t sort_key_limit() const { return UINT64_MAX; }

  /// May add to the output's manifest, before any row is written. It may throw to refuse the inputs.
  virtual void describe(std::span<const Source> /*sources*/, Manifest& /*manifest*/) const {}
  /// May add to its entry of the history, once all rows are written.
  virtual void complete(Json& /*step*/) const {}
};

}  // namespace tokenmill
