#pragma once
// What may be appended to a dataset.

#include <functional>
#include <string>
#include <vector>

#include "records/input.h"
#include "store/manifest.h"

namespace tokenmill {

/// Throws DatasetError, naming the difference, unless a build that starts with the manifest `wanted` makes
/// rows like those of the dataset.
void check_same_build(const std::string& location, const Manifest& found, const Manifest& wanted);

/// Those inputs that the dataset was not built from, under any name. Streams are always new. Throws DataError
/// for an input that has changed since.
std::vector<Input> new_inputs(const std::string& location, const Manifest& found, std::vector<Input> inputs,
                              const std::function<void()>& poll);

}  // namespace tokenmill
