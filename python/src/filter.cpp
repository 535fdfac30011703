#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "bindings.h"
#include "curation.h"
#include "curation/filter/filtering.h"

namespace tokenmill::python {

void bind_filter(nb::module_& module) {
  using O = filter::Options;
  nb::class_<O>(module, "FilterOptions")
      .def(nb::init<>())
      .def_rw("rules", &O::rules)
      .def_rw("thresholds", &O::thresholds)
      .def_rw("classifier", &O::classifier)
      .def_rw("labels", &O::labels)
      .def_rw("min_score", &O::min_score)
      .def_rw("max_score", &O::max_score)
      .def_rw("keep_scores", &O::keep_scores)
      .def_rw("score_only", &O::score_only)
      .def_rw("score_prefix", &O::score_prefix)
      .def(
          "job", [](const O& self) { return CurationJob{filter::make_filtering(self)}; },
          nb::call_guard<nb::gil_scoped_release>());
}

}  // namespace tokenmill::python
