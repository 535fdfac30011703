#pragma once
// What the bindings of builds and operations share.

#include <filesystem>
#include <string>
#include <utility>
#include <variant>

#include "pipeline/publish.h"
#include "store/rewrite/rewrite.h"

namespace tokenmill::python {

/// The dataset if it is local. Otherwise its URL and manifest, since its rows need not be wanted here.
using Result = std::variant<Dataset, std::pair<std::string, std::string>>;

Result result_of(const Published& published, std::size_t which = 0);

/// A path need not be UTF-8, so it does not come as a str.
using GivenDataset = std::variant<Dataset, std::filesystem::path>;

DatasetName dataset_name(const GivenDataset& given);

}  // namespace tokenmill::python
