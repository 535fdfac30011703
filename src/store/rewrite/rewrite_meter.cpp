#include "store/rewrite/rewrite_meter.h"

#include <algorithm>

namespace tokenmill {

RewriteProgress RewriteMeter::read(const OperationPlan& plan, std::uint64_t row_bytes) const {
  // A preparation takes several times as long as the copying, and a sorted row is copied twice.
  const double preparing = prepared ? 0.75 : 0;
  const double copying = (1 - preparing) / (plan.order == RowOrder::sorted ? 2 : 1);
  if (row_bytes == 0 && prepared) {
    const Manifest& first = plan.inputs[0].manifest;
    row_bytes = std::max<std::uint64_t>(1, first.column_bytes(0) / std::max<std::uint64_t>(1, first.rows()));
  }
  const auto bytes = [&](std::uint64_t rows, double share) {
    return static_cast<std::uint64_t>(static_cast<double>(rows * row_bytes) * share);
  };
  RewriteProgress progress = counts;
  progress.total_bytes = counts.total_rows * row_bytes;
  progress.bytes =
      bytes(counts.total_rows, preparing * prepared.value_or(0)) + bytes(counts.rows + sorted_rows, copying);
  progress.resumed_bytes = bytes(counts.resumed_rows, copying);
  return progress;
}

}  // namespace tokenmill
