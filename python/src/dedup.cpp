#include "curation/dedup/dedup.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "bindings.h"
#include "curation.h"
#include "operations.h"

namespace tokenmill::python {

void bind_dedup(nb::module_& module) {
  module.def(
      "dedup",
      [](bool exact, std::optional<double> threshold, bool lines, const std::vector<GivenDataset>& against) {
        curation::DedupOptions options{exact, threshold, lines, {}};
        for (const GivenDataset& each : against) options.against.push_back(dataset_name(each));
        return CurationJob{curation::deduplication(std::move(options))};
      },
      nb::arg("exact"), nb::arg("threshold").none(), nb::arg("lines"), nb::arg("against"));
}

}  // namespace tokenmill::python
