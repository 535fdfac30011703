#include "sampling/numbers.h"

#include "base/printable.h"
#include "tokenmill/error.h"

namespace tokenmill {

void check_holds_ids(const Dataset& dataset) {
  const Column& first = dataset.columns().front();
  if (first.layout == ColumnLayout::ragged && !is_floating(first.dtype)) return;
  throw DatasetError(printable(dataset.path().string()) + " has no token ids in its first column, " +
                     quote(first.name));
}

}  // namespace tokenmill
