#pragma once

#include <functional>
#include <span>

#include "base/function_ref.h"
#include "records/input.h"

namespace tokenmill {

/// Hands the values of an input's first record to `take`, and reads little more than that. Throws DataError
/// if there is none, if it is faulty, or if `take` throws BadRecord.
void take_first_record(const Input& input, const ReadOptions& options,
                       FunctionRef<void(std::span<const Value>)> take);

/// The same for all records, of which there may be none, on the calling thread.
void take_records(const Input& input, const ReadOptions& options, const std::function<void()>& poll,
                  FunctionRef<void(const Record&)> take);

}  // namespace tokenmill
