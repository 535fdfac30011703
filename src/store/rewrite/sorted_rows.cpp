#include "store/rewrite/sorted_rows.h"

#include <cstddef>
#include <cstdint>
#include <memory>

#include "exec/ordered_chunks.h"

namespace tokenmill {
namespace {

class Gatherer final : public ChunkWorker {
 public:
  Gatherer(std::span<const RowSorter::Row>& unclaimed, std::span<const Column> columns, bool keeps_origins,
           DatasetWriter& writer)
      : unclaimed_(unclaimed),
        batch_(columns.begin(), columns.end()),
        keeps_origins_(keeps_origins),
        writer_(writer) {}

  bool claim() override {
    constexpr std::uint64_t kBytesAtOnce = std::uint64_t{1} << 20;
    std::size_t count = 0;
    for (std::uint64_t bytes = 0; count < unclaimed_.size() && bytes < kBytesAtOnce; ++count)
      bytes += unclaimed_[count].bytes();
    rows_ = unclaimed_.first(count);
    unclaimed_ = unclaimed_.subspan(count);
    return count != 0;
  }

  void process() override {
    for (ColumnBatch& column : batch_) column.rewind({});
    origins_.clear();
    for (const RowSorter::Row& row : rows_) {
      row.append_to(batch_);
      if (keeps_origins_) origins_.push_back(row.origin());
    }
  }

  void commit() override { writer_.append(batch_, origins_.span()); }

 private:
  std::span<const RowSorter::Row>& unclaimed_;
  std::span<const RowSorter::Row> rows_;
  RowBatch batch_;
  Buffer<std::uint64_t> origins_;
  bool keeps_origins_;
  DatasetWriter& writer_;
};

}  // namespace

void append_sorted(std::span<const RowSorter::Row> rows, std::span<const Column> columns, bool keeps_origins,
                   DatasetWriter& writer, unsigned threads, const std::function<void()>& poll) {
  run_in_order(
      threads, [&] { return std::make_unique<Gatherer>(rows, columns, keeps_origins, writer); }, poll);
}

}  // namespace tokenmill
