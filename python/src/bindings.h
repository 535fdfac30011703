#pragma once

#include <nanobind/nanobind.h>

namespace tokenmill::python {

namespace nb = nanobind;

// Each is defined in the file named for its topic, and called from module.cpp.
void bind_errors(nb::module_& module);

}  // namespace tokenmill::python
