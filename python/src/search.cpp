#include "search/search.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>

#include "bindings.h"
#include "conversions.h"
#include "operations.h"

namespace tokenmill::python {
namespace {

using namespace nb::literals;

std::string search_as_json(const std::variant<Dataset, std::filesystem::path>& data,
                           const std::string& phrase, std::optional<Tokenizer> tokenizer,
                           std::optional<std::uint64_t> limit, unsigned threads, bool shows_bar) {
  const nb::gil_scoped_release unlocked;
  const Dataset* const dataset = std::get_if<Dataset>(&data);
  const std::vector<NamedRows> splits =
      dataset != nullptr ? std::vector<NamedRows>{{"", rows_of(*dataset)}} : open_splits(std::get<1>(data));
  ProgressBar bar;
  const SearchOptions options{std::move(tokenizer), limit.value_or(UINT64_MAX), threads,
                              watcher_for(bar, shows_bar)};
  std::string json;
  search(splits, phrase, options,
         [&](const Match& match) { json.append(json.empty() ? "" : ",").append(to_json(match).dump()); });
  return "[" + json + "]";
}

}  // namespace

void bind_search(nb::module_& module) {
  module.def("search", search_as_json, "data"_a, "phrase"_a, "tokenizer"_a.none(), "limit"_a.none(),
             "threads"_a, "progress"_a);
}

}  // namespace tokenmill::python
