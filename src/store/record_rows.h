#pragma once
// A record may have several rows, which share its origin. A shuffle takes them apart.

#include <cstdint>
#include <functional>
#include <span>

#include "store/dataset_reader.h"

namespace tokenmill {

/// Whether some row is not the first of its record. The dataset must be no view.
bool has_long_records(const Manifest& manifest);

/// Calls `visit` with the rows of each record, in rising order. The dataset must have origins. Records that
/// share a line, as in a JSON list, count as one. It takes no memory unless the rows have been reordered.
void for_each_record(const DatasetReader& reader, const std::function<void()>& poll,
                     FunctionRef<void(std::span<const std::uint64_t>)> visit);

}  // namespace tokenmill
