#pragma once

#include <functional>
#include <span>

#include "store/dataset_writer.h"
#include "store/rewrite/row_sorter.h"

namespace tokenmill {

/// Appends rows that a RowSorter has given, gathering them on several threads.
void append_sorted(std::span<const RowSorter::Row> rows, std::span<const Column> columns, bool keeps_origins,
                   DatasetWriter& writer, unsigned threads, const std::function<void()>& poll);

}  // namespace tokenmill
