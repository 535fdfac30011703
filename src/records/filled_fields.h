#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/function_ref.h"
#include "records/input.h"

namespace tokenmill {

/// The fields, of which the user has named `name`, with its `fallbacks`.
std::vector<Field> with_fallbacks(std::vector<Field> fields, const std::string& name,
                                  std::span<const std::string> fallbacks);

/// The reader that `open` makes, whose records get a field that they lack from its fallbacks, or from the
/// input's partition.
std::unique_ptr<RecordReader> with_filled_fields(
    const Input& input, const ReadOptions& options,
    FunctionRef<std::unique_ptr<RecordReader>(const ReadOptions&)> open);

}  // namespace tokenmill
