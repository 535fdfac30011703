#pragma once
// What the bindings of builds and operations share.

#include <filesystem>
#include <functional>
#include <span>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "pipeline/publish.h"
#include "report/progress_bar.h"
#include "store/rewrite/rewrite.h"

namespace tokenmill::python {

/// The dataset if it is local. Otherwise its URL and manifest, since its rows need not be wanted here.
using Result = std::variant<Dataset, std::pair<std::string, std::string>>;

Result result_of(const Published& published, std::size_t which = 0);

/// A path need not be UTF-8, so it does not come as a str.
using GivenDataset = std::variant<Dataset, std::filesystem::path>;

DatasetName dataset_name(const GivenDataset& given);

/// Heeds Ctrl-C, and draws the bar if that is wanted. Call it without the GIL.
std::function<void(const Progress&)> watcher_for(ProgressBar& bar, bool shows_bar);

/// How any operation is run.
struct Writing {
  unsigned threads = 0;
  std::string memory;
  bool shows_bar = false;
};

/// By split, which is empty for a single dataset.
using Results = std::vector<std::pair<std::string, Result>>;

/// Both call their function without the GIL, with options that show progress and heed Ctrl-C.
Results run_operation(const std::vector<GivenDataset>& given, const std::string& output,
                      const Writing& writing,
                      FunctionRef<Published(std::span<const DatasetName>, const RewriteOptions&)> publish);
void with_rewrite_options(const std::vector<GivenDataset>& given, const Writing& writing,
                          FunctionRef<void(std::span<const DatasetName>, const RewriteOptions&)> work);

}  // namespace tokenmill::python
